{{ include "crd" (list "argoproj.io" "v1alpha1" "Application" "applications" "Namespaced" .Values.crds.keep) }}
{{ include "workload" (list "Deployment" "argocd-server" "argocd") }}
{{ include "workload" (list "Deployment" "argocd-repo-server" "argocd") }}
{{ include "workload" (list "StatefulSet" "argocd-application-controller" "argocd") }}
---
apiVersion: v1
kind: Service
metadata: {name: argocd-server}
spec: {type: {{ .Values.server.service.type }}, selector: {app: argocd-server}, ports: [{port: 443}]}
