# IPv4 and IPv6, load balancers that the router learns by BGP, and a pool in a DMZ.
name: routed
site: lab
os: {flavor: talos, version: 1.12.6}
kubernetes: {version: 1.34.3}
network:
  subnet: 192.168.40.0/24
  gateway: 192.168.40.1
  vip: 192.168.40.10
  nodeRange: 192.168.40.11-99
  ipv6: {subnet: "fd00:40::/64", gateway: "fd00:40::1"}
  loadBalancerRange: [192.168.41.0/24, "fd00:41::/112"]
  bgp:
    asn: 64513
    peers:
      - {address: 192.168.40.1, asn: 64512}
      - {address: "fd00:40::1", asn: 64512}
pools:
  cp: {role: controlplane, count: 3}
  work: {role: worker, count: 2, memory: 8GiB}
  dmz:
    role: worker
    taints: ["dmz=true:NoSchedule"]
    network:
      vlan: 50
      subnet: 192.168.50.0/24
      gateway: 192.168.50.1
      nodeRange: 192.168.50.11-19
      ipv6: {subnet: "fd00:50::/64", gateway: "fd00:50::1"}
firewall: {enabled: true, apiFrom: [192.168.1.0/24, "fd00:1::/64"]}
