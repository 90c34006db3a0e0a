# Load balancers, ingress, replicated storage, GitOps and a firewall, on the demo's lab.
name: studio
site: lab
os: {flavor: talos, version: 1.12.6}
kubernetes: {version: 1.34.3}
network:
  subnet: 127.10.2.0/24
  gateway: 127.10.2.1
  vip: 127.10.2.10
  nodeRange: 127.10.2.11-127.10.2.199
  loadBalancerRange: 127.10.2.200-127.10.2.220
pools:
  cp: {role: controlplane, count: 3}
  work: {role: worker, count: 3, memory: 8GiB, dataDisks: [{size: 100GiB}]}
addons:
  cilium: {ingress: true}
  proxmox-ccm: {}
  longhorn: {}
  metrics-server: {}
  argocd: {repository: "https://git.example.com/me/cluster.git", path: clusters/studio}
firewall: {enabled: true, apiFrom: [127.10.0.0/24]}
