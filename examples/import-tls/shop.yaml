# HTTPS with the certificate in a TLS Secret. The controller needs importTlsSecrets, and import-tls/* in tlsSecrets.
# Make the Secret with: kubectl -n import-tls create secret tls shop-tls --cert=fullchain.pem --key=privkey.pem
apiVersion: v1
kind: Namespace
metadata:
  name: import-tls
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: shop
  namespace: import-tls
  annotations:
    albedo.ingress/import-tls: "true"
    alb.ingress.kubernetes.io/scheme: internet-facing
    alb.ingress.kubernetes.io/target-type: ip
    alb.ingress.kubernetes.io/ssl-redirect: "443"
spec:
  ingressClassName: alb
  tls:
    - hosts: [imported.example.com]
      secretName: shop-tls
  rules:
    - host: imported.example.com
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
  namespace: import-tls
spec:
  selector: { app: shop }
  ports:
    - { port: 80, targetPort: 8080 }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
  namespace: import-tls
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
