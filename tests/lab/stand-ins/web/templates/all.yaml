{{- if eq .Values.greeting "refuse-me-and-say-so" }}{{ fail (printf "%s is no greeting" .Values.greeting) }}{{ end }}
{{ include "workload" (list "Deployment" .Release.Name "web" "{}" (toJson (dict "args" (list .Values.greeting)))) }}
{{ include "crd" (list "example.com" "v1" "Greeting" "greetings" "Namespaced" true) }}
