{{/* Takes the values. The installer's flags for the config keys, as JSON, each as text. */}}
{{- define "opencontrail.configFlags" -}}
{{- $flags := dict }}
{{- $nested := dict }}
{{- range $key, $value := .config }}
  {{- if kindIs "map" $value }}
    {{- range $member, $inner := $value }}
      {{- $_ := set $nested (printf "%s-%s" $key $member | trimSuffix "-address") $inner }}
    {{- end }}
  {{- else }}
    {{- $_ := set $flags $key $value }}
  {{- end }}
{{- end }}
{{- include "opencontrail.membersAsText" $flags }}
{{- include "opencontrail.membersAsText" $nested }}
{{- /* As in a config file, log.level wins over the official plugin's log-level, and so on. */}}
{{- $flags = merge $nested $flags }}
{{- range $name, $text := $flags }}
  {{- if not $text }}{{ $_ := unset $flags $name }}{{ end }}
{{- end }}
{{- /* YAML reads a bare off as false. */}}
{{- range list "gateway-wait" "vrouter-introspect" }}
  {{- if eq (get $flags .) "false" }}{{ $_ := set $flags . "off" }}{{ end }}
{{- end }}
{{- include "opencontrail.translateOfficialKeys" $flags }}
{{- omit $flags "config-dir" "log-file" "poll-timeout" "poll-retries" "meta-plugin" "mode" "network-name" "mesos-ip" "mesos-port" | toJson }}
{{- end }}

{{/*
Takes the flags, and adds those that say what the official plugin's own keys do. The
installer has no flags for these keys, so a value that ours cannot express is refused.
*/}}
{{- define "opencontrail.translateOfficialKeys" -}}
{{- $portDir := get . "config-dir" | clean }}
{{- if and (hasKey . "config-dir") (not (hasKey . "dir")) }}
  {{- if ne (base $portDir) "vm" }}
    {{- fail "config.config-dir must end in /vm; otherwise set config.dir to the folder of the agent's port files" }}
  {{- end }}
  {{- $_ := set . "dir" (dir $portDir) }}
{{- end }}

{{- $logFile := get . "log-file" }}
{{- if and $logFile (not (hasKey . "log-dir")) }}
  {{- if ne (base $logFile) "opencontrail.log" }}
    {{- fail "config.log-file must end in /opencontrail.log; the chart can choose only the log's folder" }}
  {{- end }}
  {{- $_ := set . "log-dir" (dir $logFile) }}
{{- end }}

{{- $seconds := mul (get . "poll-timeout" | default 3) (get . "poll-retries" | default 20) }}
{{- if and (pick . "poll-timeout" "poll-retries") (not (hasKey . "timeout")) (gt $seconds 0) }}
  {{- $_ := set . "timeout" (printf "%ds" (min $seconds 86400)) }}
{{- end }}

{{- /* Releases 5.1 to 1912 have a boolean here. */}}
{{- if not (has (get . "meta-plugin") (list "" "multus" "genie" "true" "false")) }}
  {{- fail "config.meta-plugin can be only multus or genie; under another meta-plugin, set config.interfaces to one" }}
{{- end }}
{{- end }}

{{/*
Takes the values. The node's folders that the config or extraHostPaths name, less those that lie
in a writable one that is mounted anyway. As JSON: each path, and whether it is read-only.
*/}}
{{- define "opencontrail.otherFolders" -}}
{{- $flags := include "opencontrail.configFlags" . | fromJson }}
{{- $wanted := dict }}
{{- range list "apiserver-ca-file" "apiserver-credentials-file" "vrouter-cert-file" "vrouter-key-file" }}
  {{- with get $flags . }}{{ $_ := set $wanted (dir .) true }}{{ end }}
{{- end }}
{{- range .extraHostPaths }}
  {{- $_ := set $wanted (clean .path) .readOnly }}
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
