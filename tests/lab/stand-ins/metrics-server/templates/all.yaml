{{ include "workload" (list "Deployment" "metrics-server" "metrics-server") }}
