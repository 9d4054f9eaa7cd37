# One team's part. An operator labels the namespace, and the team only names the class and its host.
apiVersion: v1
kind: Namespace
metadata:
  name: team-shop
  labels: { example.com/shared-alb: "true" }
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: shop
  namespace: team-shop
spec:
  ingressClassName: shared
  rules:
    - host: team-shop.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: { name: shop, port: { number: 80 } }
---
apiVersion: v1
kind: Service
metadata:
  name: shop
  namespace: team-shop
spec:
  selector: { app: shop }
  ports:
    - { port: 80, targetPort: 8080 }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
  namespace: team-shop
spec:
  selector:
    matchLabels: { app: shop }
  template:
    metadata:
      labels: { app: shop }
    spec:
      containers:
        - name: shop
          image: traefik/whoami:v1.10.3
          args: [--port=8080, --name=shop]
          ports:
            - containerPort: 8080
