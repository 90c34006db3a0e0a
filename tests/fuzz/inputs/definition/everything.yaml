name: all
site: lab
os: {flavor: kubeadm, image: ubuntu-24.04, packages: [htop], cloudConfig: {runcmd: [[touch, /a]]}}
kubernetes: {version: v1.34.3}
network: {subnet: 192.0.2.0/24, gateway: 192.0.2.1, vip: 192.0.2.10, nodeRange: 192.0.2.11-192.0.2.99, vlan: 3, mtu: 1400}
timeouts: {boot: 1m30s}
firewall: {enabled: true, apiFrom: [198.51.100.0/24]}
snapshots: {every: 6h, keep: 3}
pools:
  cp: &usual {role: controlplane, count: 1, memory: 8 GB, labels: {a: b}, taints: ["a=b:NoSchedule"]}
  work: {<<: *usual, role: worker, dataDisks: [{name: d, size: 9G}], extraNics: [{bridge: vmbr1}]}
nodes: {work-1: {mac: "02:00:00:00:00:01", ignore: [cores]}}
addons: {piraeus: {}, proxmox-csi: {}, argocd: {values: {a: {$secret: b}}}}
charts: {shop: {repository: "oci://example.com/c", version: 2.1.0}}
manifests: {own: {after: [shop], objects: [{apiVersion: v1, kind: Namespace, metadata: {name: own}}]}}
