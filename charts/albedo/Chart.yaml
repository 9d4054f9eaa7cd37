apiVersion: v2
name: albedo
description: A Kubernetes controller for Ingresses and Gateways on AWS Application Load Balancers
type: application
version: 0.1.0
appVersion: 0.1.0
# The suffix admits EKS's versions, which look like pre-releases.
kubeVersion: ">=1.27.0-0"
keywords: [ingress, aws, alb, eks]
