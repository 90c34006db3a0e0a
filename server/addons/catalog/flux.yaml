name: flux
summary: Flux, which keeps the cluster in line with a Git repository. Removing it keeps all that it deployed.
provides: gitops
repository: https://fluxcd-community.github.io/helm-charts
chart: flux2
version: 2.18.3
kubernetes: {first: 33, last: 36}
namespace: flux-system
stop: [deployments/kustomize-controller, deployments/helm-controller]

options:
  repository:
    type: text
    summary: A Git repository for the Kustomization `root` to sync.
    example: ssh://git@git.example.com/me/cluster.git
    pattern: "^(https?://|ssh://[A-Za-z0-9._-]+@)[A-Za-z0-9.-]+(:[0-9]+)?/[A-Za-z0-9._~%/+-]+$"
    patternText: an address that starts with https:// or ssh://USER@, without a password in it
  path: {type: text, default: ./, example: ./clusters/homelab, summary: The folder in the repository.}
  branch: {type: text, default: main, example: production, summary: The branch.}
  prune: {type: boolean, default: false, example: "true", summary: Whether Flux deletes what you remove from that folder.}
  sshKey: {type: secret, needs: knownHosts, neededIf: {option: repository, startsWith: "ssh://"}, example: deploy-key, summary: The stored secret with the SSH key for the repository.}
  knownHosts: {type: text, needs: repository, example: git.example.com ssh-ed25519 AAAA, summary: "The Git server's SSH host keys, as `ssh-keyscan` prints them."}
  username: {type: text, default: git, example: me, summary: The user that goes with `password`.}
  password: {type: secret, needs: repository, excludes: sshKey, example: git-token, summary: The stored secret with the password or token of a private https repository.}
  sopsKey: {type: secret, example: age-key, summary: "The stored secret with an age key, with which Flux decrypts files that SOPS has encrypted."}

values:
  # Deleting the definitions would delete every Kustomization and HelmRelease, and with them workloads and volumes.
  crds: {annotations: {helm.sh/resource-policy: keep}}

relies:
  - {value: installCRDs, default: true, because: Flux cannot run without its definitions., instead: Remove it.}
  - {value: crds.annotations, follow: true, because: Removing Flux may then delete all that it deployed., instead: "Keep `helm.sh/resource-policy: keep` among them."}

when:
  repository:
    manifests:
      - apiVersion: source.toolkit.fluxcd.io/v1
        kind: GitRepository
        metadata: &root {name: root, namespace: flux-system}
        spec: {url: $repository, ref: {branch: $branch}, interval: 1m, secretRef: $credentials}
      - apiVersion: kustomize.toolkit.fluxcd.io/v1
        kind: Kustomization
        metadata: *root
        spec:
          sourceRef: {kind: GitRepository, name: root}
          path: $path
          interval: 10m
          prune: $prune
          # Whatever is done to this object, the workloads stay.
          deletionPolicy: Orphan
          decryption: $decryption
  sshKey:
    variables: {credentials: {name: slipway-root}}
    before:
      - apiVersion: v1
        kind: Secret
        metadata: &credentials {name: slipway-root, namespace: flux-system}
        stringData: {identity: {$secret: $sshKey}, known_hosts: $knownHosts}
  password:
    variables: {credentials: {name: slipway-root}}
    before:
      - apiVersion: v1
        kind: Secret
        metadata: *credentials
        stringData: {username: $username, password: {$secret: $password}}
  sopsKey:
    variables: {decryption: {provider: sops, secretRef: {name: sops-age}}}
    before:
      - apiVersion: v1
        kind: Secret
        metadata: {name: sops-age, namespace: flux-system}
        stringData: {age.agekey: {$secret: $sopsKey}}

variables: {credentials: null, decryption: null}
