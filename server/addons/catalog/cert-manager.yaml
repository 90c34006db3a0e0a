name: cert-manager
summary: cert-manager, which issues and renews TLS certificates. Removing it keeps its Certificates and Issuers.
repository: https://charts.jetstack.io
chart: cert-manager
version: 1.20.3
kubernetes: {first: 22}
stepwise: true
namespace: cert-manager

values:
  crds: {enabled: true, keep: true}
