# The class that the other examples name. The chart makes the same one with gatewayClass.create=true.
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata:
  name: alb
spec:
  controllerName: gateway.k8s.aws/alb
