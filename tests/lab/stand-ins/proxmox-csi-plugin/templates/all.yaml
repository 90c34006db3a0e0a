{{ include "proxmox-client" (list . (print .Values.fullnameOverride "-controller") "proxmox-csi-controller" list) }}
{{ include "workload" (list "DaemonSet" (print .Values.fullnameOverride "-node") "proxmox-csi-node" "{}" "{securityContext: {privileged: true}}") }}
