# Five nodes on the demo's lab. For a real site, change `site` and the addresses.
name: homelab
site: lab
os: {flavor: talos, version: 1.12.6}
kubernetes: {version: 1.34.3}
network:
  bridge: vmbr0
  subnet: 127.10.1.0/24
  gateway: 127.10.1.1
  dns: [127.10.1.1]
  vip: 127.10.1.10
  nodeRange: 127.10.1.11-127.10.1.199
  loadBalancerRange: 127.10.1.200-127.10.1.220
defaults: {cores: 2, memory: 4GiB, disk: 20GiB, storage: local-lvm}
pools:
  cp: {role: controlplane, count: 3}
  work: {role: worker, count: 2, memory: 8GiB, dataDisks: [{size: 100GiB}]}
nodes:
  work-2: {host: pve3, vmid: 412, address: 127.10.1.42, tags: [gpu]}
