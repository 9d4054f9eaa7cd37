# The platform team answers for each host under example.com that nobody owns. It gets no request for store.example.com,
# and would get none even if the owner served only some paths.
apiVersion: v1
kind: Namespace
metadata:
  name: front-door
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: welcome
  namespace: front-door
  annotations:
    alb.ingress.kubernetes.io/group.name: host-ownership
    alb.ingress.kubernetes.io/target-type: ip
    alb.ingress.kubernetes.io/group.order: "100"
    # a.example.com, and not a.b.example.com.
    albedo.ingress/strict-wildcards: "true"
spec:
  ingressClassName: alb
  rules:
    - host: "*.example.com"
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: { name: welcome, port: { number: 80 } }
---
apiVersion: v1
kind: Service
metadata:
  name: welcome
  namespace: front-door
spec:
  selector: { app: welcome }
  ports:
    - { port: 80, targetPort: 8080 }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: welcome
  namespace: front-door
spec:
  selector:
    matchLabels: { app: welcome }
  template:
    metadata:
      labels: { app: welcome }
    spec:
      containers:
        - name: welcome
          image: traefik/whoami:v1.10.3
          args: [--port=8080, --name=welcome]
          ports:
            - containerPort: 8080
