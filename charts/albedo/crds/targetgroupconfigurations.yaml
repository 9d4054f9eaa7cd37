# The kind is the AWS Load Balancer Controller's, so either definition can be installed.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: targetgroupconfigurations.gateway.k8s.aws
spec:
  group: gateway.k8s.aws
  scope: Namespaced
  names:
    kind: TargetGroupConfiguration
    listKind: TargetGroupConfigurationList
    plural: targetgroupconfigurations
    singular: targetgroupconfiguration
  versions:
    - name: v1
      served: true
      storage: false
      subresources: { status: {} }
      additionalPrinterColumns: &columns
        - { name: Service-Name, type: string, jsonPath: .spec.targetReference.name }
        - { name: Age, type: date, jsonPath: .metadata.creationTimestamp }
      schema: &schema
        openAPIV3Schema:
          description: Settings for the target groups of one Service, or defaults for those of a Gateway.
          type: object
          properties:
            # No setting has a default here, because a default would outrank the other configuration's value when two merge.
            spec:
              type: object
              properties:
                targetReference:
                  description: The Service that the settings are for. Leave it out of a Gateway's default configuration.
                  type: object
                  required: [name]
                  properties:
                    group:
                      description: Empty, as for any Service.
                      type: string
                      default: ""
                    kind:
                      description: Only Service has an effect.
                      type: string
                      default: Service
                    name:
                      description: A Service in this namespace.
                      type: string
                defaultConfiguration: &settings
                  description: Settings of a target group.
                  type: object
                  properties:
                    targetType:
                      description: Whether requests go to nodes or to pods. The controller's default when absent.
                      type: string
                      enum: [instance, ip]
                    protocol:
                      description: How the ALB connects to the targets, HTTP or HTTPS. HTTP when absent.
                      type: string
                    protocolVersion:
                      description: HTTP1, HTTP2 or GRPC. Behind an HTTP listener it is always HTTP1. When absent it is GRPC for a GRPCRoute, HTTP2 for a port with the appProtocol kubernetes.io/h2c, and else HTTP1.
                      type: string
                    healthCheckConfig:
                      description: The health check. Two configurations do not merge inside it.
                      type: object
                      properties:
                        healthCheckProtocol:
                          description: HTTP or HTTPS. The target group's protocol when absent.
                          type: string
                        healthCheckPort:
                          description: A port's number in quotes, the name of a port of the Service, or traffic-port. The last when absent.
                          type: string
                        healthCheckPath:
                          description: The path that is requested. When absent it is /, or /AWS.ALB/healthcheck for gRPC.
                          type: string
                        healthCheckInterval:
                          description: Seconds between two checks of a target. 15 when absent.
                          type: integer
                          format: int32
                        healthCheckTimeout:
                          description: Seconds until a check without an answer fails. 5 when absent.
                          type: integer
                          format: int32
                        healthyThresholdCount:
                          description: How many checks in a row must pass to make an unhealthy target healthy. 3 when absent.
                          type: integer
                          format: int32
                        unhealthyThresholdCount:
                          description: How many checks in a row must fail to make a target unhealthy. 3 when absent.
                          type: integer
                          format: int32
                        matcher:
                          type: object
                          properties:
                            httpCode:
                              description: The HTTP statuses that pass. 200-399 when absent.
                              type: string
                            grpcCode:
                              description: The gRPC statuses that pass. 12 when absent.
                              type: string
                    targetGroupAttributes:
                      description: Attributes of the target group. Two configurations merge by key.
                      type: array
                      items:
                        type: object
                        required: [key, value]
                        properties:
                          key: { type: string }
                          value: { type: string }
                    tags:
                      description: Tags for the target group. Two configurations merge by key.
                      type: object
                      additionalProperties: { type: string }
                    nodeSelector:
                      description: Narrows the nodes of an instance target group.
                      type: object
                      x-kubernetes-map-type: atomic
                      properties:
                        matchLabels:
                          type: object
                          additionalProperties: { type: string }
                        matchExpressions:
                          type: array
                          items:
                            type: object
                            required: [key, operator]
                            properties:
                              key: { type: string }
                              operator: { type: string }
                              values: { type: array, items: { type: string } }
                    targetGroupName:
                      description: The target group's name, in place of a generated one.
                      type: string
                    enableMultiCluster:
                      description: Other clusters register targets too, so only this cluster's own are ever deregistered.
                      type: boolean
                    targetControlPort:
                      description: The port of the target optimizer's agent on each target.
                      type: integer
                      format: int32
                    ipAddressType:
                      description: Albedo ignores it. The Service's address family decides.
                      type: string
                routeConfigurations:
                  description: Settings for some routes only. The entry that names a route most closely is laid over defaultConfiguration.
                  type: array
                  items:
                    type: object
                    required: [routeIdentifier]
                    properties:
                      routeIdentifier:
                        type: object
                        required: [kind]
                        properties:
                          kind:
                            description: HTTPRoute or GRPCRoute.
                            type: string
                          namespace:
                            description: Every namespace when absent.
                            type: string
                          name:
                            description: Every route of the namespace when absent. It needs the namespace.
                            type: string
                      targetGroupProps: *settings
            status:
              description: Albedo writes nothing here. Problems are in the status of the Gateway or route.
              type: object
              x-kubernetes-preserve-unknown-fields: true
    # The stored version. A definition that has only this one, as older releases of LBC have, can then replace this file.
    - name: v1beta1
      served: true
      storage: true
      subresources: { status: {} }
      additionalPrinterColumns: *columns
      schema: *schema
