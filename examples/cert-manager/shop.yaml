# HTTPS with a certificate from cert-manager. Change the host to your own. docs/cert-manager.md has the steps.
apiVersion: v1
kind: Namespace
metadata:
  name: certified
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: shop
  namespace: certified
  annotations:
    cert-manager.io/cluster-issuer: letsencrypt
    albedo.ingress/import-tls: "true"
    alb.ingress.kubernetes.io/scheme: internet-facing
    alb.ingress.kubernetes.io/target-type: ip
    alb.ingress.kubernetes.io/ssl-redirect: "443"
spec:
  ingressClassName: alb
  tls:
    - hosts: [certified.example.com]
      secretName: shop-tls
  rules:
    - host: certified.example.com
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
  namespace: certified
spec:
  selector: { app: shop }
  ports:
    - { port: 80, targetPort: 8080 }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
  namespace: certified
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
