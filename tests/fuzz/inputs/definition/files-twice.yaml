# A homelab on three unequal hosts, in VLAN 30. pve1 is a small box with a Zigbee stick. pvetacenter > Resource Mappings first.
name: home
site: lab
os:
  flavor: talos
  version: 1.12.6
  patches: ["@patches/etcd.yaml"]
kubernetes: {version: 1.34.3}
network:
  bridge: vmbr0
  vlan: 30
  subnet: 192.168.30.0/24
  gateway: 192.168.30.1
  searchDomains: [home.arpa]
  vip: 192.168.30.10
  nodeRange: 192.168.30.11-99
  loadBalancerRange: 192.168.30.224/27
placement: {overcommit: {memory: 1.25}}
defaults:
  storage: {pve1: local-lvm, pve2: local-lvm, pve3: ceph}
  diskOptions: {ssd: true}
pools:
  cp: {role: controlplane, count: 1}
  media:
    role: worker
    count: 2
    cores: 6
    memory: 16GiB
    devices: [{pci: gpu}]
    kernelArgs: [i915.enable_guc=3]
    # Longhorn keeps copies, so Proxmox's backups can leave them out.
    dataDisks: [{size: 500GiB, diskOptions: {backup: false}}]
  iot:
    role: worker
    devices: [{usb: zigbee}]
    labels: {example.com/zigbee: "true"}
addons:
  cilium: {ingress: true}
  longhorn: {}
  intel-gpu: {}
files:
  patches/etcd.yaml: |
    cluster: {etcd: {extraArgs: {a: {$secret: b}}}}
    --el-gpu: {}
files:
  patches/etcd.yaml: |
    cluster: {etcd: {extraArgs: {a: {$secret: b}}}}
    ---
    - {op: add, path: /machine/env/-, value: c}
