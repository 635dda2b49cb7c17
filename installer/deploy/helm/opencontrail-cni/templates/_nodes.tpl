{{/*
The labels by which a master is known, with spaces between them. The API server warns of each
use of the oldest, so it is left out where Helm can see that no master is known by it alone.
*/}}
{{- define "opencontrail.masterLabels" -}}
{{- $current := "node-role.kubernetes.io/control-plane" }}
{{- $oldest := "node-role.kubernetes.io/master" }}
{{- $nodes := get (lookup "v1" "Node" "" "") "items" | default list }}
{{- $needsOldest := not $nodes }}
{{- range $nodes }}
  {{- $labels := .metadata.labels | default dict }}
  {{- if and (hasKey $labels $oldest) (not (hasKey $labels $current)) }}{{ $needsOldest = true }}{{ end }}
{{- end }}
{{- list $current (ternary $oldest "" $needsOldest) "node.kubernetes.io/microk8s-controlplane" | compact | join " " }}
{{- end }}

{{/* "true" if Helm can see the nodes, and each is a master. Otherwise empty. */}}
{{- define "opencontrail.hasOnlyMasters" -}}
{{- $masterLabels := include "opencontrail.masterLabels" . | splitList " " }}
{{- $nodes := get (lookup "v1" "Node" "" "") "items" | default list }}
{{- $masters := dict }}
{{- range $node := $nodes }}
  {{- range $masterLabels }}
    {{- if hasKey ($node.metadata.labels | default dict) . }}{{ $_ := set $masters $node.metadata.name true }}{{ end }}
  {{- end }}
{{- end }}
{{- if and $nodes (eq (len $masters) (len $nodes)) }}true{{ end }}
{{- end }}

{{/* Takes the values. As JSON. */}}
{{- define "opencontrail.nodeSelector" -}}
{{- merge (dict "kubernetes.io/os" "linux") .nodeSelector | toJson }}
{{- end }}

{{/* Takes the values. As JSON: affinity, less what is left empty, and narrowed by workersOnly. */}}
{{- define "opencontrail.affinity" -}}
{{- $affinity := dict }}
{{- range $kind, $rules := toJson .affinity | fromJson }}
  {{- range $when, $terms := $rules }}
    {{- if $terms }}{{ $affinity = merge $affinity (dict $kind (dict $when $terms)) }}{{ end }}
  {{- end }}
{{- end }}
{{- if .workersOnly }}
  {{- $noMaster := list }}
  {{- range include "opencontrail.masterLabels" . | splitList " " }}
    {{- $noMaster = append $noMaster (dict "key" . "operator" "DoesNotExist") }}
  {{- end }}
  {{- $nodeAffinity := $affinity.nodeAffinity | default dict }}
  {{- $required := $nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution | default dict }}
  {{- $terms := $required.nodeSelectorTerms | default (list dict) }}
  {{- /* A node has to match only one term, so each of them must rule masters out. */}}
  {{- range $terms }}
    {{- $_ := set . "matchExpressions" (concat (.matchExpressions | default list) $noMaster) }}
  {{- end }}
  {{- $_ := set $required "nodeSelectorTerms" $terms }}
  {{- $_ := set $nodeAffinity "requiredDuringSchedulingIgnoredDuringExecution" $required }}
  {{- $_ := set $affinity "nodeAffinity" $nodeAffinity }}
{{- end }}
{{- toJson $affinity }}
{{- end }}
