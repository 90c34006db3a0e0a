{{/* (list KIND NAME IMAGE POD-SPEC CONTAINER), the last two optional and as YAML */}}
{{- define "workload" }}
{{- $parts := concat . (list "{}" "{}") }}
{{- $container := merge (dict "name" "main" "image" (index $parts 2)) (fromYaml (index $parts 4)) }}
{{- $pod := merge (dict "containers" (list $container)) (fromYaml (index $parts 3)) }}
---
apiVersion: apps/v1
kind: {{ index . 0 }}
metadata: {name: {{ index . 1 }}}
spec:
  selector: {matchLabels: {app: {{ index . 1 }}}}
  template:
    metadata: {labels: {app: {{ index . 1 }}}}
    spec: {{ toJson $pod }}
{{- end }}

{{/* (list GROUP VERSION KIND PLURAL SCOPE KEEP) */}}
{{- define "crd" }}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: {{ index . 3 }}.{{ index . 0 }}
  {{- if index . 5 }}
  annotations: {helm.sh/resource-policy: keep}
  {{- end }}
spec:
  group: {{ index . 0 }}
  scope: {{ index . 4 }}
  names: {kind: {{ index . 2 }}, plural: {{ index . 3 }}}
  versions:
    - name: {{ index . 1 }}
      served: true
      storage: true
      subresources: {status: {}}
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
{{- end }}

{{/* (list . NAME IMAGE TOLERATIONS) */}}
{{- define "proxmox-client" }}
{{- $values := (index . 0).Values }}
{{- $volumes := append (default list $values.extraVolumes) (dict "name" "cloud-config" "secret" (dict "secretName" (default "none" $values.existingConfigSecret))) }}
{{- $mounts := append (default list $values.extraVolumeMounts) (dict "name" "cloud-config" "mountPath" "/etc/proxmox") }}
{{- include "workload" (list "Deployment" (index . 1) (index . 2) (toJson (dict "volumes" $volumes "tolerations" (index . 3))) (toJson (dict "volumeMounts" $mounts))) }}
{{- end }}
