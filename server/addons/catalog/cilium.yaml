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
  - {version: 1.20.0, kubernetes: {first: 33, last: 36}, variables: {gatewayRelease: 1.6.1}}
variables: {gatewayRelease: 1.4.1}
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

relies:
  - value: kubeProxyReplacement
    because: The cluster has no kube-proxy, so no Service would work.
    instead: "Remove it. For a network with kube-proxy, set `kubernetes.cni: system`."
  - &api
    value: k8sServiceHost
    required: true
    because: Without kube-proxy, Cilium cannot reach the Kubernetes API through its Service.
    instead: Remove it.
  - {<<: *api, value: k8sServicePort}
  - &network {value: agent, default: true, because: No node would become Ready., instead: "For another network, set `kubernetes.cni: system`."}
  - {<<: *network, value: operator.enabled}
  - value: ipam.mode
    follow: true
    because: Slipway follows this, so pods get their addresses from Cilium's own pools and not from network.podSubnet.
    instead: Remove it and set network.podSubnet, or keep the pools inside that subnet.
  - value: l2announcements.enabled
    default: false
    follow: true
    because: Slipway follows this, although it announces network.loadBalancerRange itself when that is set.
    instead: Use network.loadBalancerRange. If its addresses do not answer Slipway, add loadBalancer to verify.skip.
  - value: gatewayAPI.enabled
    default: false
    follow: true
    because: Slipway follows this, but installs the Gateway API's definitions only for its own option.
    instead: Use addons.cilium.gatewayApi.
  - value: ingressController.enabled
    default: false
    follow: true
    because: Slipway follows this, but shows the Ingress's address only for its own option.
    instead: Use addons.cilium.ingress.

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
    relies:
      - value: k8sServicePort
        unlessChanged: k8sServiceHost
        unlessPatched: machine.features.kubePrism.port
        because: Nothing answers at this port of localhost, so Cilium would never reach the Kubernetes API.
        instead: Remove it, or set machine.features.kubePrism.port to the same in os.patches.
      - &module
        value: securityContext.capabilities.ciliumAgent
        without: SYS_MODULE
        because: Talos starts no container that asks for SYS_MODULE.
        instead: Leave SYS_MODULE out, and load modules with machine.kernel.modules in os.patches.
      - {<<: *module, value: securityContext.capabilities.cleanCiliumState}
  kubeadm:
    values:
      # Without kube-proxy the API's Service does not work yet. With `auto`, the chart asks the cluster.
      k8sServiceHost: $apiHost
      k8sServicePort: $apiPort
  singleNode:
    values:
      # Two operators never share a node.
      operator: {replicas: 1}
    relies:
      - {value: operator.replicas, because: "Two operators never share a node, so the second would never start.", instead: Remove it or add a node.}
  loadBalancers:
    manifests:
      - apiVersion: cilium.io/v2
        kind: CiliumLoadBalancerIPPool
        metadata: {name: slipway}
        spec: {blocks: $loadBalancerBlocks}
  layer2:
    values:
      l2announcements: {enabled: true}
      # Each announced Service renews a lease every few seconds.
      k8sClientRateLimit: {qps: 32, burst: 64}
    manifests:
      - apiVersion: cilium.io/v2alpha1
        kind: CiliumL2AnnouncementPolicy
        metadata: {name: slipway}
        spec: {loadBalancerIPs: true, nodeSelector: $layer2Nodes}
  bgp:
    values:
      bgpControlPlane: {enabled: true}
    relies:
      - {value: bgpControlPlane.enabled, because: Nothing would announce the load balancers to the routers., instead: Remove it or network.bgp.}
    manifests:
      - apiVersion: cilium.io/v2
        kind: CiliumBGPAdvertisement
        metadata: {name: slipway, labels: &advertised {slipway/advertisement: load-balancers}}
        spec:
          advertisements:
            - advertisementType: Service
              service: {addresses: [LoadBalancerIP]}
              # Without a selector, no Service is announced.
              selector: {matchExpressions: [{key: slipway/bgp, operator: NotIn, values: ["off"]}]}
      # A session carries its own family alone, since a route needs a next hop of its family.
      - apiVersion: cilium.io/v2
        kind: CiliumBGPPeerConfig
        metadata: {name: slipway-ipv4}
        spec:
          <<: &session
            # A dead node is noticed within seconds, and a restart of Cilium withdraws nothing.
            timers: {holdTimeSeconds: 9, keepAliveTimeSeconds: 3, connectRetryTimeSeconds: 5}
            gracefulRestart: {enabled: true, restartTimeSeconds: 15}
            ebgpMultihop: $bgpHops
            authSecretRef: $bgpSecret
          families: [{afi: ipv4, safi: unicast, advertisements: {matchLabels: *advertised}}]
      - apiVersion: cilium.io/v2
        kind: CiliumBGPPeerConfig
        metadata: {name: slipway-ipv6}
        spec:
          <<: *session
          families: [{afi: ipv6, safi: unicast, advertisements: {matchLabels: *advertised}}]
      - apiVersion: cilium.io/v2
        kind: CiliumBGPClusterConfig
        metadata: {name: slipway}
        spec:
          bgpInstances: [{name: slipway, localASN: $bgpAsn, peers: $bgpPeers}]
  bgpPassword:
    before:
      - apiVersion: v1
        kind: Secret
        metadata: {name: slipway-bgp, namespace: kube-system}
        stringData: {password: {$secret: $bgpPassword}}
  ipv6:
    values:
      ipv6: {enabled: true}
    relies:
      - {value: ipv6.enabled, because: Pods would get no IPv6 addresses., instead: Remove it.}
  ingress:
    values:
      ingressController: {enabled: true, default: true, loadbalancerMode: shared}
    outputs:
      ingressAddress: {service: cilium-ingress}
  gatewayApi:
    before:
      - url: https://github.com/kubernetes-sigs/gateway-api/releases/download/v${gatewayRelease}/standard-install.yaml
        mirrorName: gateway-api-${gatewayRelease}.yaml
    values:
      gatewayAPI: {enabled: true, gatewayClass: {create: "true"}}
  hubble:
    values:
      hubble: {relay: {enabled: true}, ui: {enabled: true}}
