# Three teams share an ALB, under --host-ownership=enforce. Apply this file first: store.example.com is then this namespace's.
# To see who gets a request:
#   albedo explain store.example.com/other -f examples/host-ownership --host-ownership=enforce
apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: store
  namespace: shop
  annotations:
    alb.ingress.kubernetes.io/group.name: host-ownership
    alb.ingress.kubernetes.io/target-type: ip
    albedo.ingress/share-hosts: store.example.com=payments
spec:
  ingressClassName: alb
  rules:
    - host: store.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: { name: store, port: { number: 80 } }
    - host: intranet
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: { name: store, port: { number: 80 } }
---
apiVersion: v1
kind: Service
metadata:
  name: store
  namespace: shop
spec:
  selector: { app: store }
  ports:
    - { port: 80, targetPort: 8080 }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: store
  namespace: shop
spec:
  selector:
    matchLabels: { app: store }
  template:
    metadata:
      labels: { app: store }
    spec:
      containers:
        - name: store
          image: traefik/whoami:v1.10.3
          args: [--port=8080, --name=store]
          ports:
            - containerPort: 8080
