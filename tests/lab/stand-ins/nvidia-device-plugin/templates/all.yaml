{{- $pod := dict "tolerations" .Values.tolerations "runtimeClassName" .Values.runtimeClassName "nodeSelector" (dict "nvidia.com/gpu.present" "true") }}
{{- $_ := set $pod "volumes" (list (dict "name" "sockets" "hostPath" (dict "path" "/var/lib/kubelet/device-plugins"))) }}
{{ include "workload" (list "DaemonSet" "nvidia-device-plugin" "nvcr.io/nvidia/k8s-device-plugin" (toJson $pod)) }}
