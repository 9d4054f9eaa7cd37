# Attaches the Ingresses of class front to the ALB that main.tf makes. See README.md.
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: front
  annotations:
    albedo.ingress/attach: front
    albedo.ingress/source-security-group: front-alb
spec:
  controller: albedo.ingress/alb
  parameters: { apiGroup: elbv2.k8s.aws, kind: IngressClassParams, name: front }
---
apiVersion: elbv2.k8s.aws/v1beta1
kind: IngressClassParams
metadata:
  name: front
spec:
  group: { name: front }
  # Only these namespaces can put rules on the ALB.
  namespaceSelector:
    matchLabels: { kubernetes.io/metadata.name: terraform-alb }
---
apiVersion: v1
kind: Namespace
metadata:
  name: terraform-alb
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: shop
  namespace: terraform-alb
  annotations:
    alb.ingress.kubernetes.io/target-type: ip
    alb.ingress.kubernetes.io/listen-ports: '[{"HTTP": 80}, {"HTTPS": 443}]'
    alb.ingress.kubernetes.io/ssl-redirect: "443"
spec:
  ingressClassName: front
  rules:
    - host: app.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: { name: web, port: { number: 80 } }
---
apiVersion: v1
kind: Service
metadata:
  name: web
  namespace: terraform-alb
spec:
  selector: { app: web }
  ports:
    - { port: 80, targetPort: 8080 }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: terraform-alb
spec:
  selector:
    matchLabels: { app: web }
  template:
    metadata:
      labels: { app: web }
    spec:
      containers:
        - name: web
          image: traefik/whoami:v1.10.3
          args: [--port=8080, --name=web]
          ports:
            - containerPort: 8080
