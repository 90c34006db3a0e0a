name: metrics-server
summary: Metrics Server, for `kubectl top` and HorizontalPodAutoscalers. It does not verify the kubelets' certificates, which are self-signed.
repository: https://kubernetes-sigs.github.io/metrics-server
chart: metrics-server
version: 3.13.1
kubernetes: {first: 31}
namespace: kube-system

values:
  args: [--kubelet-insecure-tls]
