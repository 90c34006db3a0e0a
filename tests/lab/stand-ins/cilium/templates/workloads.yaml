{{- if not (has (toString .Values.kubeProxyReplacement) (list "true" "false")) }}
{{- fail "kubeProxyReplacement must be true or false" }}
{{- end }}
{{- $api := list .Values.k8sServiceHost .Values.k8sServicePort }}
{{- if eq .Values.k8sServiceHost "auto" }}
{{- $info := (lookup "v1" "ConfigMap" "kube-public" "cluster-info").data.kubeconfig | fromYaml }}
{{- $api = splitList ":" (trimPrefix "https://" (first $info.clusters).cluster.server) }}
{{- end }}
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: cilium}
spec:
  selector: {matchLabels: {k8s-app: cilium}}
  template:
    metadata: {labels: {k8s-app: cilium}}
    spec:
      hostNetwork: true
      tolerations: [{operator: Exists}]
      initContainers:
        - name: clean-cilium-state
          image: cilium
          securityContext: {capabilities: {add: {{ toJson .Values.securityContext.capabilities.cleanCiliumState }}}}
      containers:
        - name: cilium-agent
          image: cilium
          securityContext: {capabilities: {add: {{ toJson .Values.securityContext.capabilities.ciliumAgent }}}}
          env:
            - {name: KUBERNETES_SERVICE_HOST, value: {{ quote (first $api) }}}
            - {name: KUBERNETES_SERVICE_PORT, value: {{ quote (last $api) }}}
            - {name: VERSION, value: {{ quote .Chart.Version }}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cilium-operator}
spec:
  replicas: {{ .Values.operator.replicas }}
  strategy: {rollingUpdate: {maxUnavailable: 1}}
  selector: {matchLabels: {name: cilium-operator}}
  template:
    metadata: {labels: {name: cilium-operator}}
    spec:
      hostNetwork: true
      tolerations:
        - {key: node-role.kubernetes.io/control-plane, operator: Exists}
        - {key: node.kubernetes.io/not-ready, operator: Exists}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {name: cilium-operator}}}
      containers: [{name: cilium-operator, image: cilium-operator}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: cilium-config}
data:
  kube-proxy-replacement: {{ quote .Values.kubeProxyReplacement }}
  enable-l2-announcements: {{ quote .Values.l2announcements.enabled }}
  enable-ipv6: {{ quote .Values.ipv6.enabled }}
{{- if .Values.bgpControlPlane.enabled }}
  enable-bgp-control-plane: "true"
  bgp-secrets-namespace: kube-system
{{- end }}
{{- if .Values.hubble.relay.enabled }}
{{ include "workload" (list "Deployment" "hubble-relay" "hubble-relay") }}
{{- end }}
{{- if .Values.ingressController.enabled }}
---
apiVersion: v1
kind: Service
metadata: {name: cilium-ingress}
spec: {type: LoadBalancer, ports: [{port: 80}]}
{{- end }}
{{- if .Values.gatewayAPI.enabled }}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: cilium}
spec: {controllerName: io.cilium/gateway-controller}
{{- end }}
