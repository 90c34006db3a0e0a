name: cilium
summary: Cilium, which is the network and replaces kube-proxy. It is installed while `kubernetes.cni` is `cilium`.
provides: cni
repository: https://helm.cilium.io
chart: cilium
version: 1.19.6
kubernetes: {first: 31, last: 35}
stepwise: true
otherLines:
  - {version: 1.18.12, kubernetes: {first: 30, last: 33}}
  - {version: 1.20.0, kubernetes: {last: 36}}
namespace: kube-system

options:
  ingress: {type: boolean, default: false, example: "true", summary: "Serves Ingresses, as the default class, from one load balancer address."}
  gatewayApi: {type: boolean, default: false, example: "true", summary: "Installs the Gateway API's definitions, and serves the GatewayClass `cilium`."}
  hubble: {type: boolean, default: false, example: "true", summary: Adds Hubble's relay and its web interface.}

values:
  ipam: {mode: kubernetes}
  kubeProxyReplacement: true
  # Its pods read their settings only as they start.
  rollOutCiliumPods: true
  envoy: {rollOutPods: true}
  operator: {rollOutPods: true}

when:
  talos:
    values:
      # Without kube-proxy the API's Service does not work yet, so Cilium goes through KubePrism.
      k8sServiceHost: localhost
      k8sServicePort: 7445
      cgroup: {autoMount: {enabled: false}, hostRoot: /sys/fs/cgroup}
      # The chart's lists, less SYS_MODULE, which Talos grants to no container.
      securityContext:
        capabilities:
          ciliumAgent: [CHOWN, DAC_OVERRIDE, FOWNER, IPC_LOCK, KILL, NET_ADMIN, NET_RAW, SETGID, SETUID, SYS_ADMIN, SYS_RESOURCE]
          cleanCiliumState: [NET_ADMIN, SYS_ADMIN, SYS_RESOURCE]
  kubeadm:
    values:
      # Without kube-proxy the API's Service does not work yet. With `auto`, the chart asks the cluster.
      k8sServiceHost: $apiHost
      k8sServicePort: $apiPort
  singleNode:
    values:
      # Two operators never share a node.
      operator: {replicas: 1}
  loadBalancers:
    values:
      l2announcements: {enabled: true}
      # Each announced Service renews a lease every few seconds.
      k8sClientRateLimit: {qps: 32, burst: 64}
    manifests:
      - apiVersion: cilium.io/v2
        kind: CiliumLoadBalancerIPPool
        metadata: {name: slipway}
        spec:
          blocks: [{start: $loadBalancerFirst, stop: $loadBalancerLast}]
      - apiVersion: cilium.io/v2alpha1
        kind: CiliumL2AnnouncementPolicy
        metadata: {name: slipway}
        spec: {loadBalancerIPs: true}
  ingress:
    values:
      ingressController: {enabled: true, default: true, loadbalancerMode: shared}
    outputs:
      ingressAddress: {service: cilium-ingress}
  gatewayApi:
    before:
      - url: https://github.com/kubernetes-sigs/gateway-api/releases/download/v1.4.1/standard-install.yaml
        mirrorName: gateway-api-1.4.1.yaml
    values:
      gatewayAPI: {enabled: true, gatewayClass: {create: "true"}}
  hubble:
    values:
      hubble: {relay: {enabled: true}, ui: {enabled: true}}
