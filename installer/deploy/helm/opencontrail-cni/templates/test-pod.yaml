{{- $values := include "opencontrail.values" . | fromJson }}
{{- if not $values.uninstall.enabled }}
{{- /*
A toleration with no key would also admit nodes that are down or cordoned, which the scheduler
prefers since they are empty. The masters' taints take its place, for a cluster of masters alone.
*/}}
{{- $tolerations := list }}
{{- range $values.tolerations }}
  {{- if .key }}
    {{- $tolerations = append $tolerations . }}
  {{- else }}
    {{- $tolerations = append $tolerations (merge (dict "key" "node-role.kubernetes.io/control-plane") .) }}
    {{- $tolerations = append $tolerations (merge (dict "key" "node-role.kubernetes.io/master") .) }}
  {{- end }}
{{- end }}
{{- $labels := include "opencontrail.labels" . | fromYaml }}
apiVersion: v1
kind: Pod
metadata:
  name: opencontrail-cni-test
  namespace: {{ quote .Release.Namespace }}
  labels: {{ merge (dict "app.kubernetes.io/name" "opencontrail-cni-test") $values.podLabels $labels | toJson }}
  annotations:
    helm.sh/hook: test
    # The pod stays until the next test, since helm test --logs reads it after it has ended.
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  restartPolicy: Never
  # Ends a pod that gets no network before Helm gives up, and after two ADDs have said why.
  activeDeadlineSeconds: 180
  tolerations: {{ toJson $tolerations }}
  nodeSelector: {{ include "opencontrail.nodeSelector" $values }}
  {{- with (include "opencontrail.affinity" $values | fromJson).nodeAffinity }}
  affinity:
    nodeAffinity: {{ toJson . }}
  {{- end }}
  automountServiceAccountToken: false
  enableServiceLinks: false
  {{- with $values.imagePullSecrets }}
  imagePullSecrets: {{ toJson . }}
  {{- end }}
  securityContext:
    runAsNonRoot: true
    runAsUser: 65534
    runAsGroup: 65534
    # Lets that group ping with no capability, over IPv6 too.
    sysctls: [{name: net.ipv4.ping_group_range, value: "65534 65534"}]
    {{- if semverCompare ">=1.19.0-0" .Capabilities.KubeVersion.Version }}
    seccompProfile: {type: RuntimeDefault}
    {{- end }}
  containers:
    - name: test
      {{- include "opencontrail.image" $values | nindent 6 }}
      command: [/opencontrail-monitor, probe, gateway]
      terminationMessagePolicy: FallbackToLogsOnError
      resources:
        requests: {cpu: 10m, memory: 32Mi}
        limits: {cpu: 500m, memory: 64Mi}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities:
          drop: [ALL]
{{- end }}
