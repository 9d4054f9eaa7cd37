# Helm values. With these, the Ingress in ../https.yaml gets one certificate, however many in ACM fit its host.
certificateDiscovery: best

# Installs the alerts, which include AlbedoCertificateExpiring. Both need the Prometheus Operator.
serviceMonitor:
  enabled: true
prometheusRule:
  enabled: true
