{{- $values := include "opencontrail.values" . | fromJson }}
{{- if and (or $values.podMonitor.enabled $values.prometheusRule.enabled) (not $values.monitor.enabled) }}
  {{- fail "podMonitor and prometheusRule need monitor.enabled" }}
{{- end }}
{{- $labels := include "opencontrail.labels" . | fromYaml }}
{{- if $values.podMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: opencontrail-cni
  namespace: {{ quote .Release.Namespace }}
  labels: {{ merge (dict) $values.podMonitor.labels $labels | toJson }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: opencontrail-cni
  podMetricsEndpoints:
    - port: metrics
      # So that an alert names the node.
      relabelings:
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: instance}
{{- end }}
{{- if $values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: opencontrail-cni
  namespace: {{ quote .Release.Namespace }}
  labels: {{ merge (dict) $values.prometheusRule.labels $labels | toJson }}
spec:
  {{- .Files.Get "alerts.yaml" | nindent 2 }}
{{- end }}
