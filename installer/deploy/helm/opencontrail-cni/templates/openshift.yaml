{{- $values := include "opencontrail.values" . | fromJson }}
{{- if eq $values.preset "openshift" }}
# OpenShift admits host folders and spc_t only from an account that may use this
# constraint. The pod still gets no token, and no container is privileged.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: opencontrail-cni
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "opencontrail.labels" . | nindent 4 }}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: opencontrail-cni
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "opencontrail.labels" . | nindent 4 }}
rules:
  - apiGroups: [security.openshift.io]
    resources: [securitycontextconstraints]
    resourceNames: [privileged]
    verbs: [use]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: opencontrail-cni
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "opencontrail.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: opencontrail-cni}
subjects:
  - {kind: ServiceAccount, name: opencontrail-cni, namespace: {{ quote .Release.Namespace }}}
  {{- if $values.kubeManager.enabled }}
  - {kind: ServiceAccount, name: kube-manager, namespace: {{ quote .Release.Namespace }}}
  {{- end }}
{{- end }}
