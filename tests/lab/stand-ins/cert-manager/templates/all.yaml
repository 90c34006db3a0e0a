{{- range list "cert-manager" "cert-manager-cainjector" "cert-manager-webhook" }}
{{ include "workload" (list "Deployment" . .) }}
{{- end }}
