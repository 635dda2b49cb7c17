{{- define "opencontrail.labels" -}}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service | quote }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | trunc 63 | trimAll "-._" | quote }}
{{- end }}

{{/* Takes the values. */}}
{{- define "opencontrail.image" -}}
image: {{ printf "%s:%s" .image.repository .image.tag | quote }}
imagePullPolicy: {{ .image.pullPolicy }}
{{- end }}

{{/* A container's env, from a dict. The kubelet would expand $(NAME), and turns $$ back into $. */}}
{{- define "opencontrail.env" -}}
env:
  {{- range $name, $value := . }}
  - name: {{ quote $name }}
    value: {{ include "opencontrail.text" $value | replace "$" "$$" | toJson }}
  {{- end }}
{{- end }}

{{- define "opencontrail.hostPath" -}}
hostPath:
  path: {{ toJson . }}
  type: DirectoryOrCreate
{{- end }}
