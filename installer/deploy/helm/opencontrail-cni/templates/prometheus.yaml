{{- if and (or .Values.podMonitor.enabled .Values.prometheusRule.enabled) (not .Values.monitor.enabled) }}
  {{- fail "podMonitor and prometheusRule need monitor.enabled" }}
{{- end }}
{{- $labels := include "opencontrail.labels" . | fromYaml }}
{{- if .Values.podMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: opencontrail-cni
  namespace: {{ quote .Release.Namespace }}
  labels: {{ merge (dict) .Values.podMonitor.labels $labels | toJson }}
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
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: opencontrail-cni
  namespace: {{ quote .Release.Namespace }}
  labels: {{ merge (dict) .Values.prometheusRule.labels $labels | toJson }}
spec:
  {{- .Files.Get "alerts.yaml" | nindent 2 }}
{{- end }}
