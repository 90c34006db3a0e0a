name: argocd
summary: Argo CD, which keeps the cluster in line with a Git repository. Removing it keeps all that it deployed.
provides: gitops
repository: https://argoproj.github.io/argo-helm
chart: argo-cd
version: 10.1.1
kubernetes: {first: 25, last: 35}
otherLines:
  - {version: 10.9.5, kubernetes: {first: 33, last: 36}}
namespace: argocd
stop: [statefulsets/argocd-application-controller, deployments/argocd-applicationset-controller]

options:
  repository:
    type: text
    summary: A Git repository for the Application `root` to sync.
    example: https://git.example.com/me/cluster.git
    pattern: "^(https?://|(ssh://)?[A-Za-z0-9._-]+@)[A-Za-z0-9.-]+[:/][A-Za-z0-9._~%/:+-]+$"
    patternText: an https or SSH address of a Git repository, without a password in it
  path: {type: text, default: ".", example: clusters/homelab, summary: The folder in the repository.}
  revision: {type: text, default: HEAD, example: main, summary: "A branch, tag or commit."}
  sshKey: {type: secret, needs: repository, example: deploy-key, summary: The stored secret with the SSH key of a private repository.}
  knownHosts: {type: text, example: git.example.com ssh-ed25519 AAAA, summary: "The Git server's SSH host keys, unless it is one of the large public ones."}
  username: {type: text, default: git, example: me, summary: The user that goes with `password`.}
  password: {type: secret, needs: repository, excludes: sshKey, example: git-token, summary: The stored secret with the password or token of a private https repository.}

values:
  # Deleting the definitions would delete every Application, and with it its workloads and volumes.
  crds: {keep: true}

relies:
  - {value: crds.keep, because: Removing Argo CD would then delete every Application with its workloads and volumes., instead: Remove it.}
  - &name
    value: fullnameOverride
    default: argocd
    because: Slipway finds Argo CD's address, and stops it before a destroy, by the usual names of its objects.
    instead: Remove it, or install the chart yourself under `charts`.
  - {<<: *name, value: nameOverride}

outputs:
  argocdUser: {value: admin}
  argocdPassword: {secret: argocd-initial-admin-secret, key: password}

when:
  loadBalancers:
    values:
      server: {service: {type: LoadBalancer}}
    outputs:
      argocdUrl: {service: argocd-server, scheme: https}
  knownHosts:
    values:
      configs: {ssh: {extraHosts: $knownHosts}}
  sshKey:
    before:
      - apiVersion: v1
        kind: Secret
        metadata: &credentials {name: slipway-root, namespace: argocd, labels: {argocd.argoproj.io/secret-type: repository}}
        stringData: {type: git, url: $repository, sshPrivateKey: {$secret: $sshKey}}
  password:
    before:
      - apiVersion: v1
        kind: Secret
        metadata: *credentials
        stringData: {type: git, url: $repository, username: $username, password: {$secret: $password}}
  repository:
    manifests:
      # Without the resources finalizer and without pruning, so that nothing done to this deletes workloads.
      - apiVersion: argoproj.io/v1alpha1
        kind: Application
        metadata: {name: root, namespace: argocd}
        spec:
          project: default
          source: {repoURL: $repository, path: $path, targetRevision: $revision}
          destination: {server: "https://kubernetes.default.svc", namespace: argocd}
          syncPolicy: {automated: {selfHeal: true}}
