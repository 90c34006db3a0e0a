{{- if .Values.installCRDs }}
{{- range list "LinstorCluster" "LinstorSatellite" "LinstorSatelliteConfiguration" }}
{{ include "crd" (list "piraeus.io" "v1" . (print (lower .) "s") "Cluster" false) }}
{{- end }}
{{- end }}
{{ include "workload" (list "Deployment" "piraeus-controller-manager" "piraeus-operator") }}
