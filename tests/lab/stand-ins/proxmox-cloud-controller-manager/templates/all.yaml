{{- $tolerations := list (dict "key" "node-role.kubernetes.io/control-plane" "operator" "Exists") (dict "key" "node.cloudprovider.kubernetes.io/uninitialized" "operator" "Exists") }}
{{ include "proxmox-client" (list . .Values.fullnameOverride "proxmox-cloud-controller-manager" $tolerations) }}
