{{- $values := include "opencontrail.values" . | fromJson }}
{{- if $values.kubeManager.enabled }}
{{- $manager := $values.kubeManager }}
{{- $env := deepCopy $manager.env }}
{{- if not (hasKey $env "CLOUD_ORCHESTRATOR") }}{{ $_ := set $env "CLOUD_ORCHESTRATOR" "kubernetes" }}{{ end }}
{{- $cluster := get (include "opencontrail.configFlags" $values | fromJson) "cluster-name" }}
{{- if and $cluster (hasKey $env "KUBERNETES_CLUSTER_NAME") (ne (get $env "KUBERNETES_CLUSTER_NAME") $cluster) }}
  {{- fail "kubeManager.env.KUBERNETES_CLUSTER_NAME differs from config.cluster-name; remove one of the two" }}
{{- end }}
{{- with $cluster }}{{ $_ := set $env "KUBERNETES_CLUSTER_NAME" . }}{{ end }}
{{- with (get (.Files.Get "presets.yaml" | fromYaml) $values.preset).apiServerPort }}
  {{- $env = merge $env (dict "KUBERNETES_API_SECURE_PORT" .) }}
{{- end }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: kube-manager
  namespace: {{ quote .Release.Namespace }}
  labels:
    app.kubernetes.io/name: kube-manager
    {{- include "opencontrail.labels" . | nindent 4 }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: kube-manager
  template:
    metadata:
      labels:
        app.kubernetes.io/name: kube-manager
    spec:
      hostNetwork: true
      serviceAccountName: kube-manager
      automountServiceAccountToken: false
      enableServiceLinks: false
      {{- with $values.imagePullSecrets }}
      imagePullSecrets: {{ toJson . }}
      {{- end }}
      securityContext:
        # SELinux lets no confined container write the host's folders.
        seLinuxOptions: {type: spc_t}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              {{- range include "opencontrail.masterLabels" . | splitList " " }}
              - matchExpressions: [{key: {{ . }}, operator: Exists}]
              {{- end }}
      tolerations:
        - {key: node-role.kubernetes.io/control-plane, operator: Exists}
        - {key: node-role.kubernetes.io/master, operator: Exists}
        # A master with no CNI config reports that it is not ready.
        - {key: node.kubernetes.io/not-ready, operator: Exists}
      containers:
        - name: kube-manager
          image: {{ required "kubeManager.image is required" $manager.image | quote }}
          imagePullPolicy: {{ $values.image.pullPolicy }}
          {{- include "opencontrail.env" $env | nindent 10 }}
          {{- with $manager.secretName }}
          envFrom:
            - secretRef: {name: {{ quote . }}}
          {{- end }}
          {{- with $manager.resources }}
          resources: {{ toJson . }}
          {{- end }}
          volumeMounts:
            - {name: token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
            {{- if $manager.hostConfig }}
            - {name: etc-kubernetes, mountPath: /etc/kubernetes}
            - {name: etc-contrail, mountPath: /etc/contrail}
            {{- else }}
            - {name: certificates, mountPath: /etc/contrail/ssl, readOnly: true}
            {{- end }}
            - {name: log, mountPath: /var/log/contrail}
      volumes:
        - name: token
          secret: {secretName: kube-manager-token}
        {{- if $manager.hostConfig }}
        - name: etc-kubernetes
          hostPath: {path: /etc/kubernetes}
        - name: etc-contrail
          hostPath: {path: /etc/contrail}
        {{- else }}
        - name: certificates
          {{- include "opencontrail.hostPath" "/etc/contrail/ssl" | nindent 10 }}
        {{- end }}
        - name: log
          {{- include "opencontrail.hostPath" "/var/log/contrail" | nindent 10 }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kube-manager
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "opencontrail.labels" . | nindent 4 }}
---
# The image reads its token once, at start, so it needs one that does not expire.
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: kube-manager-token
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "opencontrail.labels" . | nindent 4 }}
  annotations:
    kubernetes.io/service-account.name: kube-manager
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: opencontrail-kube-manager
  labels: {{- include "opencontrail.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [namespaces, endpoints]
    verbs: [get, list, watch]
  # It annotates pods with their networks, and gives services their external IPs.
  - apiGroups: [""]
    resources: [pods, services]
    verbs: [get, list, watch, patch]
  - apiGroups: [networking.k8s.io, extensions]
    resources: [ingresses, networkpolicies]
    verbs: [get, list, watch]
  - apiGroups: [networking.k8s.io, extensions]
    resources: [ingresses/status]
    verbs: [patch]
  - apiGroups: [k8s.cni.cncf.io]
    resources: [network-attachment-definitions]
    verbs: [get, list, watch]
  # It defines NetworkAttachmentDefinition if nobody has.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: opencontrail-kube-manager
  labels: {{- include "opencontrail.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: opencontrail-kube-manager}
subjects:
  - {kind: ServiceAccount, name: kube-manager, namespace: {{ quote .Release.Namespace }}}
{{- end }}
