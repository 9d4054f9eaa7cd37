# Three Ingresses with a host each share one rule and one target group. One annotation compacts the whole group.
# For a group whose Ingresses come and go, put that annotation on the IngressClass instead.
apiVersion: v1
kind: Namespace
metadata:
  name: compaction
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: acme
  namespace: compaction
  annotations:
    albedo.ingress/compact: "true"
    alb.ingress.kubernetes.io/group.name: compaction
    alb.ingress.kubernetes.io/scheme: internet-facing
    alb.ingress.kubernetes.io/target-type: ip
spec:
  ingressClassName: alb
  rules:
    - host: acme.shops.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: { name: storefront, port: { number: 80 } }
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: globex
  namespace: compaction
  annotations:
    alb.ingress.kubernetes.io/group.name: compaction
    alb.ingress.kubernetes.io/scheme: internet-facing
    alb.ingress.kubernetes.io/target-type: ip
spec:
  ingressClassName: alb
  rules:
    - host: globex.shops.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: { name: storefront, port: { number: 80 } }
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: initech
  namespace: compaction
  annotations:
    alb.ingress.kubernetes.io/group.name: compaction
    alb.ingress.kubernetes.io/scheme: internet-facing
    alb.ingress.kubernetes.io/target-type: ip
spec:
  ingressClassName: alb
  rules:
    - host: initech.shops.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: { name: storefront, port: { number: 80 } }
---
apiVersion: v1
kind: Service
metadata:
  name: storefront
  namespace: compaction
spec:
  selector: { app: storefront }
  ports:
    - { port: 80, targetPort: 8080 }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: storefront
  namespace: compaction
spec:
  selector:
    matchLabels: { app: storefront }
  template:
    metadata:
      labels: { app: storefront }
    spec:
      containers:
        - name: storefront
          image: traefik/whoami:v1.10.3
          args: [--port=8080, --name=storefront]
          ports:
            - containerPort: 8080
