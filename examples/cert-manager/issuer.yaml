# Let's Encrypt's staging server. Browsers do not trust its certificates, but mistakes cost none of the real server's
# rate limits. Once it works, use https://acme-v02.api.letsencrypt.org/directory.
apiVersion: cert-manager.io/v1
kind: ClusterIssuer
metadata:
  name: letsencrypt
spec:
  acme:
    server: https://acme-staging-v02.api.letsencrypt.org/directory
    privateKeySecretRef: { name: letsencrypt-account }
    solvers:
      - http01:
          ingress: { ingressClassName: alb }
