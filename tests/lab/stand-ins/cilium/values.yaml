ipam: {mode: cluster-pool}
kubeProxyReplacement: false
k8sServiceHost: ""
k8sServicePort: ""
cgroup: {autoMount: {enabled: true}}
l2announcements: {enabled: false}
bgpControlPlane: {enabled: false}
ipv6: {enabled: false}
operator: {replicas: 2}
securityContext:
  capabilities:
    ciliumAgent: [NET_ADMIN, SYS_ADMIN, SYS_MODULE]
    cleanCiliumState: [NET_ADMIN, SYS_ADMIN, SYS_MODULE]
ingressController: {enabled: false}
gatewayAPI: {enabled: false}
hubble: {relay: {enabled: false}}
