# Stand-ins that are only the workloads which the real chart, under its usual release name, would make.
argo-cd:
  version: 10.1.1
  workloads: {argocd-server: Deployment, argocd-repo-server: Deployment, argocd-application-controller: StatefulSet}
cert-manager:
  version: v1.20.3
  workloads: {cert-manager: Deployment, cert-manager-cainjector: Deployment, cert-manager-webhook: Deployment}
metrics-server:
  version: 3.13.1
  workloads: {metrics-server: Deployment}
