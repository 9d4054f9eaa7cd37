# The kind is the AWS Load Balancer Controller's, so either definition can be installed.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: listenerruleconfigurations.gateway.k8s.aws
spec:
  group: gateway.k8s.aws
  scope: Namespaced
  names:
    kind: ListenerRuleConfiguration
    listKind: ListenerRuleConfigurationList
    plural: listenerruleconfigurations
    singular: listenerruleconfiguration
  versions:
    - name: v1
      served: true
      storage: false
      subresources: { status: {} }
      additionalPrinterColumns: &columns
        - { name: Accepted, type: boolean, jsonPath: .status.accepted }
        - { name: Age, type: date, jsonPath: .metadata.creationTimestamp }
      schema: &schema
        openAPIV3Schema:
          description: Adds a login, a fixed response, stickiness or a source condition to a route's rule that names it in an ExtensionRef filter.
          type: object
          properties:
            spec:
              type: object
              properties:
                actions:
                  description: At most one login, and one forward, redirect or fixed response.
                  type: array
                  items:
                    type: object
                    required: [type]
                    properties:
                      type:
                        description: Which of the fields beside it counts.
                        type: string
                        enum:
                          [
                            authenticate-cognito,
                            authenticate-oidc,
                            jwt-validation,
                            forward,
                            redirect,
                            fixed-response,
                          ]
                      authenticateOIDCConfig:
                        description: A login with an OpenID Connect provider.
                        type: object
                        required: [issuer, authorizationEndpoint, tokenEndpoint, userInfoEndpoint, secret]
                        properties:
                          issuer:
                            description: The provider's issuer, as an https URL.
                            type: string
                          authorizationEndpoint: &endpoint
                            description: An https URL of the provider.
                            type: string
                          tokenEndpoint: *endpoint
                          userInfoEndpoint: *endpoint
                          secret:
                            type: object
                            required: [name]
                            properties:
                              name:
                                description: A Secret with the keys clientID and clientSecret.
                                type: string
                              namespace:
                                description: If given, it must be this object's namespace.
                                type: string
                          useExistingClientSecret:
                            description: Albedo ignores it.
                            type: boolean
                          scope: &scope
                            description: The scopes to ask the provider for.
                            type: string
                            default: openid
                          sessionCookieName: &cookie
                            description: The name of the session's cookie.
                            type: string
                            default: AWSELBAuthSessionCookie
                          sessionTimeout: &timeout
                            description: Seconds that a session lasts.
                            type: integer
                            format: int64
                            default: 604800
                          onUnauthenticatedRequest: &unauthenticated
                            description: What happens to a request without a session.
                            type: string
                            enum: [authenticate, allow, deny]
                            default: authenticate
                          authenticationRequestExtraParams: &params
                            description: Up to 10 query parameters for the redirect to the provider.
                            type: object
                            additionalProperties: { type: string }
                      authenticateCognitoConfig:
                        description: A login with Amazon Cognito.
                        type: object
                        required: [userPoolArn, userPoolClientId, userPoolDomain]
                        properties:
                          userPoolArn:
                            description: The user pool.
                            type: string
                          userPoolClientId:
                            description: The id of the pool's app client.
                            type: string
                          userPoolDomain:
                            description: The pool's domain, or its prefix.
                            type: string
                          scope: *scope
                          sessionCookieName: *cookie
                          sessionTimeout: *timeout
                          onUnauthenticatedRequest: *unauthenticated
                          authenticationRequestExtraParams: *params
                      jwtValidationConfig:
                        description: Demands a valid JSON Web Token.
                        type: object
                        required: [jwksEndpoint, issuer]
                        properties:
                          jwksEndpoint:
                            description: The https URL of the signing keys.
                            type: string
                          issuer:
                            description: The issuer that a token must name.
                            type: string
                          additionalClaims:
                            description: Up to 10 further claims that a token must have.
                            type: array
                            items:
                              type: object
                              required: [name, format, values]
                              properties:
                                name:
                                  description: Any claim but exp, iss, nbf and iat.
                                  type: string
                                format:
                                  description: How the token writes the claim's value.
                                  type: string
                                  enum: [single-string, string-array, space-separated-values]
                                values:
                                  description: Up to 10 values.
                                  type: array
                                  items: { type: string }
                      forwardConfig:
                        type: object
                        properties:
                          targetGroupStickinessConfig:
                            type: object
                            properties:
                              enabled:
                                description: Keeps a client with one of the rule's backends.
                                type: boolean
                                default: false
                              durationSeconds:
                                description: For how long.
                                type: integer
                                format: int32
                                default: 3600
                      redirectConfig:
                        type: object
                        properties:
                          query:
                            description: The query of the rule's RequestRedirect filter, without the question mark.
                            type: string
                            default: "#{query}"
                      fixedResponseConfig:
                        description: The ALB answers by itself. This outranks the rule's redirect and backends.
                        type: object
                        required: [statusCode]
                        properties:
                          statusCode:
                            description: A 2xx, 4xx or 5xx status.
                            type: integer
                            format: int32
                          contentType:
                            description: The body's media type.
                            type: string
                            enum: [text/plain, text/css, text/html, application/javascript, application/json]
                            default: text/plain
                          messageBody:
                            description: At most 1024 characters.
                            type: string
                conditions:
                  description: Further conditions for the rule's matches.
                  type: array
                  items:
                    type: object
                    required: [field, sourceIPConfig]
                    properties:
                      field:
                        description: The kind of condition.
                        type: string
                        enum: [source-ip]
                      sourceIPConfig:
                        type: object
                        required: [values]
                        properties:
                          values:
                            description: The address blocks that a request must come from.
                            type: array
                            items: { type: string }
                      matchIndexes:
                        description: The matches that get the condition, counted from 0. All when absent.
                        type: array
                        items: { type: integer }
                tags:
                  description: Tags for the ALB's rules.
                  type: object
                  additionalProperties: { type: string }
            status:
              type: object
              properties:
                accepted:
                  description: Whether the configuration is valid, and its Secret usable.
                  type: boolean
                message: { type: string }
                observedGeneration: { type: integer, format: int64 }
    # The stored version. A definition that has only this one, as older releases of LBC have, can then replace this file.
    - name: v1beta1
      served: true
      storage: true
      subresources: { status: {} }
      additionalPrinterColumns: *columns
      schema: *schema
