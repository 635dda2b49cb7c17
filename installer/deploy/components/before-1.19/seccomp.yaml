# Generated from the chart by "make manifests". Do not edit.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: opencontrail-cni
  namespace: kube-system
spec:
  template:
    metadata:
      annotations:
        seccomp.security.alpha.kubernetes.io/pod: runtime/default
    spec:
      securityContext:
        seccompProfile: null
