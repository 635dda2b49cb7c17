{{- $values := include "opencontrail.values" . | fromJson }}
{{- $preset := get (.Files.Get "presets.yaml" | fromYaml) $values.preset }}
{{- $binDir := $values.binDir | default $preset.binDir | clean }}
{{- $confDir := $values.confDir | default $preset.confDir | clean }}
{{- $flags := include "opencontrail.configFlags" $values | fromJson }}
{{- $logDir := get $flags "log-dir" | default "/var/log/contrail/cni" | clean }}
{{- $lockDir := "/run/opencontrail-cni" }}
{{- $manifestDir := "/var/lib/opencontrail-cni" }}
{{- $statusFile := "/status/installer.json" }}
{{- $sslDir := "/etc/contrail/ssl" }}
{{- $others := omit (include "opencontrail.otherFolders" $values | fromJson) $binDir $confDir $logDir $lockDir $manifestDir $sslDir "/opt/cni/bin" "/etc/cni/net.d" }}
{{- $uninstall := $values.uninstall.enabled }}
{{- $monitor := $values.monitor.enabled }}
{{- $exposed := or $values.monitor.expose $values.podMonitor.enabled }}
{{- $port := int $values.monitor.port }}
{{- $hasSeccompField := semverCompare ">=1.19.0-0" .Capabilities.KubeVersion.Version }}

{{- $secrets := dict }}
{{- range $name, $secret := pick $values "credentials" "ca" }}
  {{- if and $secret.secretName (get $flags (printf "apiserver-%s-file" $name)) }}
    {{- fail (printf "set either %s.secretName or config.apiserver.%s-file, not both" $name $name) }}
  {{- end }}
  {{- if and $secret.secretName (not $uninstall) }}
    {{- $_ := set $secrets $name $secret }}
    {{- $_ := set $flags (printf "%s-from" $name) (printf "/secrets/%s/%s" $name $secret.key) }}
  {{- end }}
{{- end }}

{{- range $name, $value := omit $values.installer "env" "resources" }}
  {{- if $value }}{{ $_ := set $flags $name $value }}{{ end }}
{{- end }}
{{- $_ := set $flags "root" "/host" }}
{{- $_ := set $flags "node-view" "/node" }}
{{- $_ := set $flags "status-file" $statusFile }}
{{- if ne $binDir "/opt/cni/bin" }}{{ $_ := set $flags "bin-dir" $binDir }}{{ end }}
{{- if ne $confDir "/etc/cni/net.d" }}{{ $_ := set $flags "conf-dir" $confDir }}{{ end }}
{{- if and $uninstall $values.uninstall.force }}{{ $_ := set $flags "force" true }}{{ end }}
{{- $env := deepCopy $values.installer.env }}
{{- with $preset.cniVersion }}{{ $env = merge $env (dict "OPENCONTRAIL_CNI_VERSION" .) }}{{ end }}
{{- /* Given only an address, the installer would write the Salt formula's CNI 0.2.0 and debug logging. */}}
{{- if get $flags "apiserver" }}
  {{- $env = merge $env (dict "OPENCONTRAIL_CNI_VERSION" "0.3.1" "OPENCONTRAIL_LOG_LEVEL" "info") }}
{{- end }}
{{- range $name, $value := $flags }}
  {{- $_ := set $env (printf "OPENCONTRAIL_%s" $name | upper | replace "-" "_") $value }}
{{- end }}

{{- /* A node is not ready until it has the plugin, so no list of tolerations may keep the pod off it. */}}
{{- $tolerations := $values.tolerations }}
{{- if not (has (dict "operator" "Exists") $tolerations) }}
  {{- $tolerations = append $tolerations (dict "key" "node.kubernetes.io/not-ready" "operator" "Exists") }}
{{- end }}

{{- $monitorArgs := list }}
{{- if or $exposed (ne $port 9746) }}
  {{- $monitorArgs = append $monitorArgs (printf "--listen=%s:%d" (ternary "[$(NODE_IP)]" "127.0.0.1" $exposed) $port) }}
{{- end }}
{{- if ne (int $values.monitor.intervalSeconds) 45 }}
  {{- $monitorArgs = append $monitorArgs (printf "--interval=%ds" (int $values.monitor.intervalSeconds)) }}
{{- end }}
{{- if $values.monitor.perPodMetrics }}
  {{- $monitorArgs = append $monitorArgs "--per-pod-metrics" }}
{{- end }}

{{- $annotations := dict "kubectl.kubernetes.io/default-container" (ternary "monitor" "installer" (and $monitor (not $uninstall))) }}
{{- if not $hasSeccompField }}
  {{- $_ := set $annotations "seccomp.security.alpha.kubernetes.io/pod" "runtime/default" }}
{{- end }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- /* A fixed name, since two releases would undo each other's files. */}}
  name: opencontrail-cni
  namespace: {{ quote .Release.Namespace }}
  labels:
    app.kubernetes.io/name: opencontrail-cni
    {{- include "opencontrail.labels" . | nindent 4 }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: opencontrail-cni
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: {{ ternary "100%" $values.maxUnavailable $uninstall | toJson }}
  minReadySeconds: {{ ternary 0 $values.minReadySeconds $uninstall | int }}
  template:
    metadata:
      labels: {{ merge (dict "app.kubernetes.io/name" "opencontrail-cni") $values.podLabels | toJson }}
      annotations: {{ merge (dict) $values.podAnnotations $annotations | toJson }}
    spec:
      # This pod must start on a node that has no pod network yet.
      hostNetwork: true
      tolerations: {{ toJson $tolerations }}
      {{- with $values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      nodeSelector: {{ include "opencontrail.nodeSelector" $values }}
      {{- with include "opencontrail.affinity" $values | fromJson }}
      affinity: {{ toJson . }}
      {{- end }}
      {{- if eq $values.preset "openshift" }}
      serviceAccountName: opencontrail-cni
      {{- end }}
      automountServiceAccountToken: false
      # A Service named opencontrail-apiserver would otherwise set
      # OPENCONTRAIL_APISERVER_PORT, which is one of our settings.
      enableServiceLinks: false
      {{- with $values.imagePullSecrets }}
      imagePullSecrets: {{ toJson . }}
      {{- end }}
      securityContext:
        # SELinux lets no confined container write the host's folders.
        seLinuxOptions: {type: spc_t}
        {{- if $hasSeccompField }}
        seccompProfile: {type: RuntimeDefault}
        {{- end }}
      containers:
        - name: installer
          {{- include "opencontrail.image" $values | nindent 10 }}
          args: [{{ ternary "uninstall" "install" $uninstall }}, --watch]
          {{- include "opencontrail.env" $env | nindent 10 }}
          readinessProbe:
            exec:
              command: [/opencontrail-installer, verify{{ if $uninstall }}, --absent{{ end }}]
            periodSeconds: 10
            timeoutSeconds: 15
          terminationMessagePolicy: FallbackToLogsOnError
          {{- with $values.installer.resources }}
          resources: {{ toJson . }}
          {{- end }}
          securityContext:
            runAsUser: 0
            privileged: false
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              # Unpacking a CNI release as root often leaves /opt/cni/bin
              # owned by the user who built the archive.
              add: [DAC_OVERRIDE]
          volumeMounts:
            - {name: cni-bin, mountPath: {{ printf "/host%s" $binDir | toJson }}}
            - {name: cni-conf, mountPath: {{ printf "/host%s" $confDir | toJson }}}
            - {name: manifest, mountPath: /host{{ $manifestDir }}}
            # To read the runtime's config. Through it, uninstall also sees whether pods are
            # attached, and removes cached Keystone tokens and the programs in an earlier binDir.
            # Without the propagation, it would hold on to the mounts of pods that have gone.
            - {name: node, mountPath: /node, mountPropagation: HostToContainer, readOnly: {{ not $uninstall }}}
            - {name: status, mountPath: {{ dir $statusFile }}}
            {{- range $name, $_ := $secrets }}
            - {name: {{ $name }}, mountPath: /secrets/{{ $name }}, readOnly: true}
            {{- end }}
        {{- if $monitor }}
        - name: monitor
          {{- include "opencontrail.image" $values | nindent 10 }}
          command: [/opencontrail-monitor]
          {{- with $monitorArgs }}
          args: {{ toJson . }}
          {{- end }}
          env:
            - name: OPENCONTRAIL_STATUS_FILE
              value: {{ $statusFile }}
          {{- if $exposed }}
            - name: NODE_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
          ports:
            - {name: metrics, containerPort: {{ $port }}}
          {{- end }}
          {{- /* It stays to finish pending deletes, but without a config it would never turn ready. */}}
          {{- if not $uninstall }}
          # An agent that is away makes the pod unready, and restarts nothing.
          readinessProbe:
            httpGet: { {{- if not $exposed }}host: 127.0.0.1, {{ end }}port: {{ $port }}, path: /readyz}
            periodSeconds: 5
            timeoutSeconds: 5
          {{- end }}
          livenessProbe:
            httpGet: { {{- if not $exposed }}host: 127.0.0.1, {{ end }}port: {{ $port }}, path: /healthz}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          {{- with $values.monitor.resources }}
          resources: {{ toJson . }}
          {{- end }}
          securityContext:
            runAsUser: 0
            privileged: false
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              {{- if $values.monitor.dacOverride }}
              # Contrail's packages and images give /var/lib/contrail to the user contrail.
              add: [DAC_OVERRIDE]
              {{- end }}
          volumeMounts:
            # At the default paths, so that doctor needs no flags.
            - {name: cni-bin, mountPath: /opt/cni/bin, readOnly: true}
            - {name: cni-conf, mountPath: /etc/cni/net.d, readOnly: true}
            {{- /* The config names the Secrets' copies by their paths on the node. */}}
            {{- if ne $confDir "/etc/cni/net.d" }}
            - {name: cni-conf, mountPath: {{ toJson $confDir }}, readOnly: true}
            {{- end }}
            - {name: status, mountPath: {{ dir $statusFile }}, readOnly: true}
            - {name: contrail-state, mountPath: /var/lib/contrail}
            {{- if ne $logDir "/var/lib/contrail" }}
            - {name: cni-log, mountPath: {{ toJson $logDir }}}
            {{- end }}
            # The monitor takes the same locks as the plugin's calls on the node.
            - {name: cni-locks, mountPath: {{ $lockDir }}}
            # Introspect may ask for the node's certificate.
            - {name: contrail-ssl, mountPath: {{ $sslDir }}, readOnly: true}
            {{- range $i, $path := keys $others | sortAlpha }}
            - {name: host-{{ $i }}, mountPath: {{ toJson $path }}, readOnly: {{ get $others $path }}}
            {{- end }}
        {{- end }}
      volumes:
        - name: cni-bin
          {{- include "opencontrail.hostPath" $binDir | nindent 10 }}
        - name: cni-conf
          {{- include "opencontrail.hostPath" $confDir | nindent 10 }}
        - name: contrail-state
          {{- include "opencontrail.hostPath" "/var/lib/contrail" | nindent 10 }}
        - name: cni-log
          {{- include "opencontrail.hostPath" $logDir | nindent 10 }}
        - name: cni-locks
          {{- include "opencontrail.hostPath" $lockDir | nindent 10 }}
        - name: contrail-ssl
          {{- include "opencontrail.hostPath" $sslDir | nindent 10 }}
        - name: manifest
          {{- include "opencontrail.hostPath" $manifestDir | nindent 10 }}
        - name: node
          hostPath: {path: /, type: Directory}
        - name: status
          emptyDir: {medium: Memory}
        {{- range $i, $path := keys $others | sortAlpha }}
        - name: host-{{ $i }}
          {{- include "opencontrail.hostPath" $path | nindent 10 }}
        {{- end }}
        {{- range $name, $secret := $secrets }}
        - name: {{ $name }}
          secret:
            secretName: {{ quote $secret.secretName }}
            defaultMode: 256 # 0400
            items: [{key: {{ quote $secret.key }}, path: {{ quote $secret.key }}}]
        {{- end }}
