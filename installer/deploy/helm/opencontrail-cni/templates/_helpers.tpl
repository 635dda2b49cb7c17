{{- define "opencontrail.labels" -}}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service | quote }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | trunc 63 | trimAll "-._" | quote }}
{{- end }}

{{- define "opencontrail.image" -}}
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- end }}

{{- define "opencontrail.pullSecrets" -}}
{{- with .Values.imagePullSecrets -}}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- end }}

{{/* A value as the text of a flag. toJson keeps a large number from turning into 1e+06. */}}
{{- define "opencontrail.text" -}}
{{- if kindIs "slice" . }}{{ join "," . }}
{{- else if kindIs "string" . }}{{ . }}
{{- else }}{{ toJson . }}
{{- end }}
{{- end }}

{{/* A container's env, from a dict. The kubelet would expand $(NAME), and turns $$ back into $. */}}
{{- define "opencontrail.env" -}}
env:
  {{- range $name, $value := . }}
  - name: {{ quote $name }}
    value: {{ include "opencontrail.text" $value | replace "$" "$$" | toJson }}
  {{- end }}
{{- end }}

{{/* The installer's flags for the config keys, as JSON. */}}
{{- define "opencontrail.configFlags" -}}
{{- $flags := dict }}
{{- range $key, $value := .Values.config }}
  {{- if kindIs "map" $value }}
    {{- range $member, $inner := $value }}
      {{- $_ := set $flags (printf "%s-%s" $key $member | trimSuffix "-address") $inner }}
    {{- end }}
  {{- else }}
    {{- $_ := set $flags $key $value }}
  {{- end }}
{{- end }}
{{- /* YAML reads a bare off as false. */}}
{{- range list "gateway-wait" "vrouter-introspect" }}
  {{- if kindIs "bool" (get $flags .) }}{{ $_ := set $flags . "off" }}{{ end }}
{{- end }}
{{- toJson $flags }}
{{- end }}

{{/*
The node's folders that the config or extraHostPaths name, less those that lie in
a writable one that is mounted anyway. As JSON: each path, and whether it is read-only.
*/}}
{{- define "opencontrail.otherFolders" -}}
{{- $flags := include "opencontrail.configFlags" . | fromJson }}
{{- $wanted := dict }}
{{- range list "apiserver-ca-file" "apiserver-credentials-file" "vrouter-cert-file" "vrouter-key-file" }}
  {{- with get $flags . }}{{ $_ := set $wanted (dir .) true }}{{ end }}
{{- end }}
{{- range .Values.extraHostPaths }}
  {{- $_ := set $wanted (clean .path) (.readOnly | default false) }}
{{- end }}
{{- with get $flags "dir" }}
  {{- $_ := set $wanted (clean .) false }}
  {{- $_ := set $wanted (get $flags "state-dir" | default (printf "%s/../cni" .) | clean) false }}
{{- end }}
{{- with get $flags "state-dir" }}{{ $_ := set $wanted (clean .) false }}{{ end }}
{{- $folders := dict }}
{{- range $path, $readOnly := $wanted }}
  {{- if not (hasPrefix "/var/lib/contrail/" (printf "%s/" $path)) }}
    {{- $_ := set $folders $path $readOnly }}
  {{- end }}
{{- end }}
{{- toJson $folders }}
{{- end }}

{{- define "opencontrail.hostPath" -}}
hostPath:
  path: {{ toJson . }}
  type: DirectoryOrCreate
{{- end }}
