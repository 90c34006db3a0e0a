name: cert-manager
summary: cert-manager. Removing it keeps its Certificates and Issuers.
repository: https://charts.jetstack.io
chart: cert-manager
version: 1.20.3
kubernetes: {first: 22} # minor versions
namespace: cert-manager
workloads: [deployments/cert-manager, deployments/cert-manager-cainjector, deployments/cert-manager-webhook]

values:
  crds: {enabled: true, keep: true}
