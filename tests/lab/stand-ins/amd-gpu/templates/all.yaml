{{- $pod := dict "tolerations" .Values.tolerations "volumes" (list (dict "name" "sys" "hostPath" (dict "path" "/sys"))) }}
{{- if .Values.node_selector_enabled }}{{ $_ := set $pod "nodeSelector" .Values.node_selector }}{{ end }}
{{ include "workload" (list "DaemonSet" "amd-gpu-device-plugin-daemonset" "docker.io/rocm/k8s-device-plugin" (toJson $pod)) }}
