# One app behind a public Gateway, whose ALB sends straight to the pods.
apiVersion: v1
kind: Namespace
metadata:
  name: gateway-hello
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata:
  name: public
  namespace: gateway-hello
spec:
  scheme: internet-facing
  defaultTargetGroupConfiguration: { name: pods }
---
apiVersion: gateway.k8s.aws/v1
kind: TargetGroupConfiguration
metadata:
  name: pods
  namespace: gateway-hello
spec:
  defaultConfiguration: { targetType: ip }
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: hello
  namespace: gateway-hello
spec:
  gatewayClassName: alb
  infrastructure:
    parametersRef: { group: gateway.k8s.aws, kind: LoadBalancerConfiguration, name: public }
  listeners:
    - { name: http, port: 80, protocol: HTTP }
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: hello
  namespace: gateway-hello
spec:
  parentRefs: [{ name: hello }]
  rules:
    - backendRefs: [{ name: hello, port: 80 }]
---
apiVersion: v1
kind: Service
metadata:
  name: hello
  namespace: gateway-hello
spec:
  selector: { app: hello }
  ports:
    - { port: 80, targetPort: 8080 }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: hello
  namespace: gateway-hello
spec:
  replicas: 2
  selector:
    matchLabels: { app: hello }
  template:
    metadata:
      labels: { app: hello }
    spec:
      containers:
        - name: hello
          image: traefik/whoami:v1.10.3
          args: [--port=8080, --name=hello]
          ports:
            - containerPort: 8080
