name: argocd
summary: Argo CD. Removing it keeps its Applications and all that they deployed.
repository: https://argoproj.github.io/argo-helm
chart: argo-cd
version: 10.1.1
kubernetes: {first: 25} # minor versions
namespace: argocd
workloads: [deployments/argocd-server, deployments/argocd-repo-server, statefulsets/argocd-application-controller]

values:
  # Deleting the definitions would delete every Application, and with it its workloads and volumes.
  crds: {keep: true}
