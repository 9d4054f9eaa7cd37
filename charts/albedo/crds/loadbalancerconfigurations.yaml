# The kind is the AWS Load Balancer Controller's, so either definition can be installed.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: loadbalancerconfigurations.gateway.k8s.aws
spec:
  group: gateway.k8s.aws
  scope: Namespaced
  names:
    kind: LoadBalancerConfiguration
    listKind: LoadBalancerConfigurationList
    plural: loadbalancerconfigurations
    singular: loadbalancerconfiguration
  versions:
    - name: v1
      served: true
      storage: false
      subresources: { status: {} }
      additionalPrinterColumns: &columns
        - { name: Scheme, type: string, jsonPath: .spec.scheme }
        - { name: Age, type: date, jsonPath: .metadata.creationTimestamp }
      schema: &schema
        openAPIV3Schema:
          description: Settings for the ALB of a Gateway, or for those of all Gateways of a class.
          type: object
          properties:
            # No setting has a default here, because a default would outrank the other configuration's value when two merge.
            spec:
              type: object
              properties:
                mergingMode:
                  description: Which wins when both the class and the Gateway have a configuration. It counts only in the class's. The class wins when absent.
                  type: string
                  enum: [prefer-gateway-class, prefer-gateway]
                loadBalancerName:
                  description: The name of a new ALB.
                  type: string
                scheme:
                  description: Whether the ALB is public. The controller's default when absent.
                  type: string
                  enum: [internal, internet-facing]
                ipAddressType:
                  description: The ALB's address families. ipv4 when absent.
                  type: string
                  enum: [ipv4, dualstack, dualstack-without-public-ipv4]
                customerOwnedIpv4Pool:
                  description: The customer-owned address pool of an ALB on an Outpost.
                  type: string
                ipv4IPAMPoolId:
                  description: The IPAM pool that the ALB's public addresses come from.
                  type: string
                loadBalancerSubnets:
                  description: The ALB's subnets. They are discovered when absent.
                  type: array
                  items:
                    type: object
                    properties:
                      identifier:
                        description: A subnet's id, or its Name tag.
                        type: string
                      eipAllocation: &refused
                        description: For Network Load Balancers. Albedo refuses it.
                        type: string
                      privateIPv4Allocation: *refused
                      ipv6Allocation: *refused
                      sourceNatIPv6Prefix: *refused
                loadBalancerSubnetsSelector:
                  description: Selects the subnets if none is listed. A subnet must bear every tag key, with any of its values.
                  type: object
                  additionalProperties: { type: array, items: { type: string } }
                securityGroups:
                  description: The ALB's security groups, by id or Name tag, in place of the one that Albedo creates.
                  type: array
                  items: { type: string }
                manageBackendSecurityGroupRules:
                  description: With securityGroups, whether Albedo still lets the ALB reach the targets. False when absent.
                  type: boolean
                sourceRanges:
                  description: The address blocks that may reach the ALB. All when absent, even beside prefix lists. None when empty.
                  type: array
                  items: { type: string }
                securityGroupPrefixes:
                  description: The prefix lists that may reach the ALB.
                  type: array
                  items: { type: string }
                enableICMP:
                  description: Admits the ICMP messages of path MTU discovery from the source ranges.
                  type: boolean
                loadBalancerAttributes:
                  description: Attributes of the ALB. Two configurations merge by key.
                  type: array
                  items: &pair
                    type: object
                    required: [key, value]
                    properties:
                      key: { type: string }
                      value: { type: string }
                tags:
                  description: Tags for the ALB, its security group and its listeners. Two configurations merge by key.
                  type: object
                  additionalProperties: { type: string }
                wafV2:
                  type: object
                  properties:
                    webACL:
                      description: The ARN of the web ACL.
                      type: string
                shieldConfiguration:
                  type: object
                  properties:
                    enabled:
                      description: Whether Shield Advanced protects the ALB.
                      type: boolean
                minimumLoadBalancerCapacity:
                  type: object
                  required: [capacityUnits]
                  properties:
                    capacityUnits:
                      description: Reserved capacity. Zero releases it.
                      type: integer
                      format: int32
                listenerConfigurations:
                  description: Settings for the Gateway's ports. An entry opens no port. Two configurations merge by protocolPort, each entry whole.
                  type: array
                  items:
                    type: object
                    required: [protocolPort]
                    properties:
                      protocolPort:
                        description: The port that the entry is for, such as HTTPS:443.
                        type: string
                      defaultCertificate:
                        description: The ARN of the certificate for clients that match no other.
                        type: string
                      certificates:
                        description: The ARNs of further certificates.
                        type: array
                        items: { type: string }
                      sslPolicy:
                        description: The TLS policy.
                        type: string
                      listenerAttributes:
                        description: Attributes of the listener.
                        type: array
                        items: *pair
                      mutualAuthentication:
                        type: object
                        required: [mode]
                        properties:
                          mode:
                            description: What the ALB does with a client's certificate.
                            type: string
                            enum: ["off", passthrough, verify]
                          trustStore:
                            description: The trust store's name or ARN. Mode verify needs it.
                            type: string
                          ignoreClientCertificateExpiry:
                            description: In mode verify, accepts a certificate that has expired.
                            type: boolean
                          advertiseTrustStoreCaNames:
                            description: In mode verify, tells clients which authorities are trusted.
                            type: string
                            enum: ["on", "off"]
                      quicEnabled:
                        description: For Network Load Balancers. Albedo refuses true.
                        type: boolean
                      alpnPolicy: &ignoredText
                        description: For Network Load Balancers. Albedo ignores it.
                        type: string
                      targetGroupStickiness: &ignoredSwitch
                        description: For Network Load Balancers. Albedo ignores it.
                        type: boolean
                defaultTargetGroupConfiguration:
                  type: object
                  required: [name]
                  properties:
                    name:
                      description: A TargetGroupConfiguration in this namespace, without a targetReference. It gives the defaults of every backend.
                      type: string
                disableSecurityGroup: *ignoredSwitch
                enforceSecurityGroupInboundRulesOnPrivateLinkTraffic: *ignoredText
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
