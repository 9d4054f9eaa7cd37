# gRPC, which an ALB carries only over TLS. Change the hostname to one for which ACM has an issued certificate.
# The ALB speaks gRPC to the pods without TLS. Its default health check suits any gRPC server.
apiVersion: v1
kind: Namespace
metadata:
  name: gateway-grpc
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata:
  name: public
  namespace: gateway-grpc
spec:
  scheme: internet-facing
  defaultTargetGroupConfiguration: { name: pods }
---
apiVersion: gateway.k8s.aws/v1
kind: TargetGroupConfiguration
metadata:
  name: pods
  namespace: gateway-grpc
spec:
  defaultConfiguration: { targetType: ip }
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: rpc
  namespace: gateway-grpc
spec:
  gatewayClassName: alb
  infrastructure:
    parametersRef: { group: gateway.k8s.aws, kind: LoadBalancerConfiguration, name: public }
  listeners:
    - { name: https, port: 443, protocol: HTTPS, hostname: greeter.example.com }
---
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata:
  name: greeter
  namespace: gateway-grpc
spec:
  parentRefs: [{ name: rpc }]
  hostnames: [greeter.example.com]
  rules:
    - matches:
        - method: { service: hello.HelloService }
      backendRefs: [{ name: greeter, port: 9000 }]
---
apiVersion: v1
kind: Service
metadata:
  name: greeter
  namespace: gateway-grpc
spec:
  selector: { app: greeter }
  ports:
    - { port: 9000, targetPort: 9000 }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: greeter
  namespace: gateway-grpc
spec:
  selector:
    matchLabels: { app: greeter }
  template:
    metadata:
      labels: { app: greeter }
    spec:
      containers:
        - name: greeter
          image: moul/grpcbin
          ports:
            - containerPort: 9000
