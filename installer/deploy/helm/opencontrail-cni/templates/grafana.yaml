{{- $values := include "opencontrail.values" . | fromJson }}
{{- $dashboard := $values.grafanaDashboard }}
{{- if $dashboard.enabled }}
  {{- if not $values.monitor.enabled }}
    {{- fail "grafanaDashboard needs monitor.enabled" }}
  {{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: opencontrail-cni-dashboard
  namespace: {{ $dashboard.namespace | default .Release.Namespace | quote }}
  labels: {{ merge (dict) $dashboard.labels (dict "grafana_dashboard" "1") (include "opencontrail.labels" . | fromYaml) | toJson }}
  {{- with $dashboard.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
data:
  opencontrail-cni.json: |
    {{- .Files.Get "dashboard.json" | trim | nindent 4 }}
{{- end }}
