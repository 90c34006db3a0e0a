# The versions under which each stand-in is offered. A stand-in has the real chart's workloads, under the real images'
# names, and takes the values that decide whether they work.
amd-gpu: [0.21.0]
argo-cd: [10.1.1, 10.9.5]
cert-manager: [v1.20.3, v1.21.1]
cilium: [1.18.12, 1.19.6, 1.20.0]
flux2: [2.18.3]
longhorn: [1.11.2, 1.11.3, 1.12.1]
metrics-server: [3.13.1]
nvidia-device-plugin: [0.19.3]
piraeus: [2.10.2]
proxmox-cloud-controller-manager: [0.2.28]
proxmox-csi-plugin: [0.5.9]
web: [1.0.0, 1.1.0]
