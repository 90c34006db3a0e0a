name: amd-gpu
summary: AMD GPUs, with their driver and device plugin.
repository: https://rocm.github.io/k8s-device-plugin
chart: amd-gpu
version: 0.21.0
kubernetes: {first: 18}
namespace: amd-gpu
privileged: true
gpu: {vendor: "1002", resource: amd.com/gpu, label: slipway/amd-gpu}

needs:
  talos:
    why: it has the driver of its AMD GPU
    extensions: [siderolabs/amdgpu]

values:
  node_selector_enabled: true
  # The chart's own selector is a label of Node Feature Discovery's.
  node_selector: {feature.node.kubernetes.io/pci-0300_1002.present: null, slipway/amd-gpu: "true"}
  tolerations: [{operator: Exists}]
