{{ include "crd" (list "longhorn.io" "v1beta2" "Volume" "volumes" "Namespaced" false) }}
{{ include "crd" (list "longhorn.io" "v1beta2" "Setting" "settings" "Namespaced" false) }}
{{ include "workload" (list "DaemonSet" "longhorn-manager" "longhorn-manager" "{}" "{securityContext: {privileged: true}}") }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: longhorn-default-setting}
data:
  default-setting.yaml: |
    default-data-path: {{ default "/var/lib/longhorn" .Values.defaultSettings.defaultDataPath }}
    create-default-disk-labeled-nodes: {{ default false .Values.defaultSettings.createDefaultDiskLabeledNodes }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: longhorn-storageclass}
data:
  storageclass.yaml: |
    apiVersion: storage.k8s.io/v1
    kind: StorageClass
    metadata:
      name: longhorn
      annotations: {storageclass.kubernetes.io/is-default-class: "{{ .Values.persistence.defaultClass }}"}
    provisioner: driver.longhorn.io
    parameters: {numberOfReplicas: "{{ .Values.persistence.defaultClassReplicaCount }}"}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: longhorn-uninstall
  annotations: {helm.sh/hook: pre-delete, helm.sh/hook-delete-policy: "before-hook-creation,hook-succeeded"}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: longhorn-manager, command: [longhorn-manager, uninstall]}]
