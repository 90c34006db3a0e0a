# One node on a single host. It has a VIP, so that the control plane can grow later.
name: solo
site: lab
os: {flavor: talos, version: 1.12.6}
kubernetes: {version: 1.34.3}
network:
  subnet: 192.168.1.0/24
  gateway: 192.168.1.1
  vip: 192.168.1.210
  nodeRange: 192.168.1.211-219
  loadBalancerRange: 192.168.1.220-239
placement: {overcommit: {memory: 1.5, storage: 2}}
pools:
  cp: {role: controlplane, host: pve1, cores: 4, memory: 12GiB, disk: 100GiB, storage: [local-zfs, local-lvm]}
addons:
  cilium: {ingress: true}
  metrics-server: {}
snapshots: {every: 12h}
