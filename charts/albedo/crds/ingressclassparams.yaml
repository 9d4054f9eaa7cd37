# Accepts every object that the AWS Load Balancer Controller's definition accepts, so either can be installed.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: ingressclassparams.elbv2.k8s.aws
spec:
  group: elbv2.k8s.aws
  scope: Cluster
  names:
    kind: IngressClassParams
    listKind: IngressClassParamsList
    plural: ingressclassparams
    singular: ingressclassparam
  versions:
    - name: v1beta1
      served: true
      storage: true
      additionalPrinterColumns:
        - { name: Group-Name, type: string, jsonPath: .spec.group.name }
        - { name: Scheme, type: string, jsonPath: .spec.scheme }
        - { name: IP-Address-Type, type: string, jsonPath: .spec.ipAddressType }
        - { name: Age, type: date, jsonPath: .metadata.creationTimestamp }
      schema:
        openAPIV3Schema:
          description: Settings for every Ingress of a class. Each overrides the annotation of the same meaning.
          type: object
          properties:
            spec:
              type: object
              x-kubernetes-validations:
                - rule: "!has(self.prefixListsIDs) || !has(self.PrefixListsIDs)"
                  message: PrefixListsIDs is the older spelling of prefixListsIDs. Give only one of them.
              properties:
                namespaceSelector:
                  description: The namespaces whose Ingresses may use the class. All when absent.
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
                          operator:
                            description: In, NotIn, Exists or DoesNotExist.
                            type: string
                          values: { type: array, items: { type: string } }
                group:
                  description: The group that the Ingresses join, to share one ALB. Replaces the annotation group.name.
                  type: object
                  required: [name]
                  properties:
                    name: { type: string }
                loadBalancerName:
                  description: The name of a new ALB. Replaces the annotation load-balancer-name.
                  type: string
                scheme:
                  description: Whether the ALB is public. Replaces the annotation scheme.
                  type: string
                  enum: [internal, internet-facing]
                ipAddressType:
                  description: The ALB's address families. Replaces the annotation ip-address-type.
                  type: string
                  enum: [ipv4, dualstack, dualstack-without-public-ipv4]
                targetType:
                  description: Whether requests go to nodes or to pods. Replaces the annotation target-type, on Services too.
                  type: string
                  enum: [instance, ip]
                subnets:
                  type: object
                  properties:
                    ids:
                      description: The ALB's subnets. Replaces the annotation subnets.
                      type: array
                      minItems: 1
                      items: { type: string, pattern: "subnet-[0-9a-f]+" }
                    tags:
                      description: Selects the ALB's subnets if there are no ids. A subnet must bear every key, with any of its values.
                      type: object
                      additionalProperties: { type: array, items: { type: string } }
                inboundCIDRs:
                  description: The address blocks that may reach the ALB. Replaces the annotation inbound-cidrs.
                  type: array
                  items: { type: string }
                prefixListsIDs:
                  description: The prefix lists that may reach the ALB. Replaces the annotation security-group-prefix-lists.
                  type: array
                  items: { type: string }
                PrefixListsIDs:
                  description: The older spelling of prefixListsIDs.
                  type: array
                  items: { type: string }
                certificateArn:
                  description: The certificates of HTTPS listeners. The first is the default. Replaces the annotation certificate-arn.
                  type: array
                  items: { type: string }
                sslPolicy:
                  description: The TLS policy of HTTPS listeners. Replaces the annotation ssl-policy.
                  type: string
                sslRedirectPort:
                  description: The HTTPS port to which every HTTP listener redirects. Replaces the annotation ssl-redirect.
                  type: string
                wafv2AclArn:
                  description: The web ACL, by ARN. Replaces the annotation wafv2-acl-arn, but any member's wafv2-acl-name outranks it.
                  type: string
                wafv2AclName:
                  description: The web ACL, by name. Replaces the annotation wafv2-acl-name.
                  type: string
                tags:
                  description: Tags for the AWS resources. For each key, this outranks the annotation tags.
                  type: array
                  items: &pair
                    type: object
                    required: [key, value]
                    properties:
                      key: { type: string }
                      value: { type: string }
                loadBalancerAttributes:
                  description: Attributes of the ALB. For each key, this outranks the annotation load-balancer-attributes.
                  type: array
                  items: *pair
                listeners:
                  description: Attributes for the listeners that the Ingresses ask for. It creates no listener. For each key, this outranks the annotation listener-attributes.
                  type: array
                  items:
                    type: object
                    properties:
                      protocol: { type: string }
                      port: { type: integer, format: int32 }
                      listenerAttributes: { type: array, items: *pair }
                minimumLoadBalancerCapacity:
                  description: Reserved capacity. Zero releases it. This outranks the annotation minimum-load-balancer-capacity.
                  type: object
                  required: [capacityUnits]
                  properties:
                    capacityUnits: { type: integer, format: int32 }
                ipamConfiguration:
                  description: The pool that the ALB's public addresses come from. This outranks the annotation ipam-ipv4-pool-id.
                  type: object
                  properties:
                    ipv4IPAMPoolId: { type: string }
