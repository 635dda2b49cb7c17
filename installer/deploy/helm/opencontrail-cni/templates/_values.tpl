{{/*
The values as JSON, which is how every template reads them. Each key is there,
with the type that values.yaml gives it, however it was written.
*/}}
{{- define "opencontrail.values" -}}
{{- $values := omit .Values "global" | toJson | fromJson }}
{{- include "opencontrail.fillIn" (list $values (.Files.Get "defaults.yaml" | fromYaml)) }}

{{- /* A tag that always names the same image is what lets helm rollback bring the old one back. */}}
{{- $tag := $values.image.tag | default (.Files.Get "image-tag" | trim) | default .Chart.AppVersion }}
{{- if not $tag }}
  {{- fail "there is no image tag: run \"make image\" in this checkout, or set image.tag" }}
{{- end }}
{{- $_ := set $values.image "tag" $tag }}

{{- $secrets := list }}
{{- range compact $values.imagePullSecrets }}
  {{- $name := . }}
  {{- if kindIs "map" . }}{{ $name = .name }}{{ end }}
  {{- if $name }}{{ $secrets = append $secrets (dict "name" (include "opencontrail.text" $name)) }}{{ end }}
{{- end }}
{{- $_ := set $values "imagePullSecrets" $secrets }}

{{- $_ := set $values "tolerations" ($values.tolerations | default list | compact) }}
{{- range $toleration := $values.tolerations }}
  {{- include "opencontrail.membersAsText" $toleration }}
  {{- with .tolerationSeconds }}{{ $_ := set $toleration "tolerationSeconds" (int .) }}{{ end }}
{{- end }}

{{- range $values.extraHostPaths }}
  {{- include "opencontrail.fillIn" (list . (dict "readOnly" false)) }}
{{- end }}

{{- if not (hasSuffix "%" $values.maxUnavailable) }}
  {{- $_ := set $values "maxUnavailable" (int $values.maxUnavailable) }}
{{- end }}
{{- toJson $values }}
{{- end }}

{{/*
Takes a group of values and its defaults, and changes the group in place. Helm drops the default
of a key that is left empty, and under --reuse-values that of each key that the chart has gained.
*/}}
{{- define "opencontrail.fillIn" -}}
{{- $group := first . }}
{{- range $key, $default := last . }}
  {{- $value := index $group $key }}
  {{- if and (not $value) (has $key (list "tolerations" "priorityClassName" "resources")) }}
    {{- /* A pod can do without these, and null is Helm's way to ask for that. */}}
  {{- else if or (kindIs "invalid" $value) (eq (toString $value) "") }}
    {{- $value = $default }}
  {{- else if has $key (list "config" "affinity" "resources") }}
    {{- /* These have a shape of their own. */}}
  {{- else if and (kindIs "map" $default) $default }}
    {{- include "opencontrail.fillIn" (list $value $default) }}
  {{- else if kindIs "map" $default }}
    {{- include "opencontrail.membersAsText" $value }}
  {{- else if kindIs "bool" $default }}
    {{- $value = eq (toString $value | lower) "true" }}
  {{- else if kindIs "string" $default }}
    {{- $value = include "opencontrail.text" $value }}
  {{- else if not (kindIs "slice" $default) }}
    {{- $value = int $value }}
  {{- end }}
  {{- $_ := set $group $key $value }}
{{- end }}
{{- end }}

{{/* Changes a map in place: each member becomes text, and one that is null goes. */}}
{{- define "opencontrail.membersAsText" -}}
{{- range $key, $value := . }}
  {{- if kindIs "invalid" $value }}
    {{- $_ := unset $ $key }}
  {{- else }}
    {{- $_ := set $ $key (include "opencontrail.text" $value) }}
  {{- end }}
{{- end }}
{{- end }}

{{/* A value as text. toJson keeps a large number from turning into 1e+06. */}}
{{- define "opencontrail.text" -}}
{{- if kindIs "slice" . }}{{ join "," . }}
{{- else if kindIs "string" . }}{{ . }}
{{- else }}{{ toJson . }}
{{- end }}
{{- end }}
