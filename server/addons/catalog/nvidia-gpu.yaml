name: nvidia-gpu
summary: NVIDIA GPUs, with their driver, the RuntimeClass `nvidia` and the device plugin.
repository: https://nvidia.github.io/k8s-device-plugin
chart: nvidia-device-plugin
version: 0.19.3
kubernetes: {first: 10}
namespace: nvidia-gpu
privileged: true
# The chart's pods go to the nodes with this label.
gpu: {vendor: 10de, resource: nvidia.com/gpu, label: nvidia.com/gpu.present}

options:
  driver: {type: text, default: open, example: proprietary, pattern: "^(open|proprietary)$", patternText: open or proprietary, summary: "The kernel modules. Cards older than Turing need `proprietary`."}
  branch: {type: text, default: lts, example: production, pattern: "^(lts|production)$", patternText: lts or production, summary: The driver's branch.}

needs:
  talos:
    why: it has the driver and the container runtime of its NVIDIA GPU
    extensions: ["siderolabs/nvidia-container-toolkit-${branch}"]
    patches:
      - machine:
          kernel:
            modules: [{name: nvidia}, {name: nvidia_uvm}, {name: nvidia_drm}, {name: nvidia_modeset}]
          # NVIDIA's runtime cannot load its device filter at Talos's usual 2.
          sysctls: {net.core.bpf_jit_harden: "1"}

before:
  - {apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: nvidia}, handler: nvidia}

values:
  runtimeClassName: nvidia
  tolerations: [{operator: Exists}]

when:
  driver=open:
    needs: {talos: {extensions: ["siderolabs/nvidia-open-gpu-kernel-modules-${branch}"]}}
  driver=proprietary:
    needs: {talos: {extensions: ["siderolabs/nonfree-kmod-nvidia-${branch}"]}}
