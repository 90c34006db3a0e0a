{{- $keep := eq (get .Values.crds.annotations "helm.sh/resource-policy") "keep" }}
{{ include "crd" (list "source.toolkit.fluxcd.io" "v1" "GitRepository" "gitrepositories" "Namespaced" $keep) }}
{{ include "crd" (list "kustomize.toolkit.fluxcd.io" "v1" "Kustomization" "kustomizations" "Namespaced" $keep) }}
{{ include "workload" (list "Deployment" "source-controller" "source-controller") }}
{{ include "workload" (list "Deployment" "kustomize-controller" "kustomize-controller") }}
{{ include "workload" (list "Deployment" "helm-controller" "helm-controller") }}
