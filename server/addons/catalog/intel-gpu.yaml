name: intel-gpu
summary: Intel GPUs, with their driver and device plugin.
version: 0.34.1
kubernetes: {first: 28}
namespace: kube-system
gpu: {vendor: "8086", resource: "gpu.intel.com/${driver}", label: slipway/intel-gpu}
workloads: [daemonsets/intel-gpu-plugin]

options:
  driver: {type: text, default: i915, example: xe, pattern: "^(i915|xe)$", patternText: i915 or xe, summary: "The kernel's driver. Arc B cards and Lunar Lake or later need `xe`."}
  shares: {type: text, default: "1", example: "4", pattern: "^[1-9][0-9]?$", patternText: a number from 1 to 99, summary: How many containers may use one GPU at once.}

needs:
  talos:
    why: it has the driver of its Intel GPU
    extensions: ["siderolabs/${driver}"]

# Intel's only chart is for an operator, which would need cert-manager and Node Feature Discovery too.
manifests:
  - apiVersion: apps/v1
    kind: DaemonSet
    metadata: {name: intel-gpu-plugin, namespace: kube-system}
    spec:
      selector: {matchLabels: &labels {app.kubernetes.io/name: intel-gpu-plugin}}
      template:
        metadata: {labels: *labels}
        spec:
          nodeSelector: {slipway/intel-gpu: "true"}
          tolerations: [{operator: Exists}]
          priorityClassName: system-node-critical
          automountServiceAccountToken: false
          containers:
            - name: plugin
              image: docker.io/intel/intel-gpu-plugin:${version}
              args: ["-shared-dev-num=${shares}"]
              resources: {requests: {cpu: 10m, memory: 48Mi}}
              securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
              volumeMounts:
                - {name: devices, mountPath: /dev/dri, readOnly: true}
                - {name: classes, mountPath: /sys/class/drm, readOnly: true}
                - {name: sockets, mountPath: /var/lib/kubelet/device-plugins}
                - {name: cdi, mountPath: /var/run/cdi}
          volumes:
            - {name: devices, hostPath: {path: /dev/dri}}
            - {name: classes, hostPath: {path: /sys/class/drm}}
            - {name: sockets, hostPath: {path: /var/lib/kubelet/device-plugins}}
            - {name: cdi, hostPath: {path: /var/run/cdi, type: DirectoryOrCreate}}
