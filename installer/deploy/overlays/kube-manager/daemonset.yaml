# Generated from the chart by "make manifests". Do not edit.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: kube-manager
  namespace: kube-system
  labels:
    app.kubernetes.io/name: kube-manager
    kubernetes.io/cluster-service: "true"
    addonmanager.kubernetes.io/mode: Reconcile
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
      securityContext:
        # SELinux lets no confined container write the host's folders.
        seLinuxOptions:
          type: spc_t
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - key: node-role.kubernetes.io/control-plane
                    operator: Exists
              - matchExpressions:
                  - key: node-role.kubernetes.io/master
                    operator: Exists
              - matchExpressions:
                  - key: node.kubernetes.io/microk8s-controlplane
                    operator: Exists
      tolerations:
        - key: node-role.kubernetes.io/control-plane
          operator: Exists
        - key: node-role.kubernetes.io/master
          operator: Exists
        # A master with no CNI config reports that it is not ready.
        - key: node.kubernetes.io/not-ready
          operator: Exists
      containers:
        - name: kube-manager
          image: contrail-kube-manager
          imagePullPolicy: IfNotPresent
          env:
            - name: CLOUD_ORCHESTRATOR
              value: kubernetes
          volumeMounts:
            - name: token
              mountPath: /var/run/secrets/kubernetes.io/serviceaccount
              readOnly: true
            - name: etc-kubernetes
              mountPath: /etc/kubernetes
            - name: etc-contrail
              mountPath: /etc/contrail
            - name: log
              mountPath: /var/log/contrail
          envFrom:
            - configMapRef:
                name: kube-manager
                optional: true
            - secretRef:
                name: kube-manager
                optional: true
      volumes:
        - name: token
          secret:
            secretName: kube-manager-token
        - name: etc-kubernetes
          hostPath:
            path: /etc/kubernetes
        - name: etc-contrail
          hostPath:
            path: /etc/contrail
        - name: log
          hostPath:
            path: /var/log/contrail
            type: DirectoryOrCreate
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kube-manager
  namespace: kube-system
---
# The image reads its token once, at start, so it needs one that does not expire.
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: kube-manager-token
  namespace: kube-system
  annotations:
    kubernetes.io/service-account.name: kube-manager
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: opencontrail-kube-manager
rules:
  - apiGroups:
      - ""
    resources:
      - namespaces
      - endpoints
    verbs:
      - get
      - list
      - watch
  # It annotates pods with their networks, and gives services their external IPs.
  - apiGroups:
      - ""
    resources:
      - pods
      - services
    verbs:
      - get
      - list
      - watch
      - patch
  - apiGroups:
      - networking.k8s.io
      - extensions
    resources:
      - ingresses
      - networkpolicies
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - networking.k8s.io
      - extensions
    resources:
      - ingresses/status
    verbs:
      - patch
  - apiGroups:
      - k8s.cni.cncf.io
    resources:
      - network-attachment-definitions
    verbs:
      - get
      - list
      - watch
  # It defines NetworkAttachmentDefinition if nobody has.
  - apiGroups:
      - apiextensions.k8s.io
    resources:
      - customresourcedefinitions
    verbs:
      - get
      - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: opencontrail-kube-manager
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: opencontrail-kube-manager
subjects:
  - kind: ServiceAccount
    name: kube-manager
    namespace: kube-system
