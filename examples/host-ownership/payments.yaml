# This namespace may serve store.example.com only because shop.yaml shares the host with it.
apiVersion: v1
kind: Namespace
metadata:
  name: payments
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: checkout
  namespace: payments
  annotations:
    alb.ingress.kubernetes.io/group.name: host-ownership
    # Ahead of the owner's rule for /.
    alb.ingress.kubernetes.io/group.order: "-1"
    alb.ingress.kubernetes.io/target-type: ip
spec:
  ingressClassName: alb
  rules:
    - host: store.example.com
      http:
        paths:
          - path: /pay
            pathType: Prefix
            backend:
              service: { name: checkout, port: { number: 80 } }
---
apiVersion: v1
kind: Service
metadata:
  name: checkout
  namespace: payments
spec:
  selector: { app: checkout }
  ports:
    - { port: 80, targetPort: 8080 }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: checkout
  namespace: payments
spec:
  selector:
    matchLabels: { app: checkout }
  template:
    metadata:
      labels: { app: checkout }
    spec:
      containers:
        - name: checkout
          image: traefik/whoami:v1.10.3
          args: [--port=8080, --name=checkout]
          ports:
            - containerPort: 8080
