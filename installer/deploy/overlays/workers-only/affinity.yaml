# Generated from the chart by "make manifests". Do not edit.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: opencontrail-cni
  namespace: kube-system
spec:
  template:
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - key: node-role.kubernetes.io/control-plane
                    operator: DoesNotExist
                  - key: node-role.kubernetes.io/master
                    operator: DoesNotExist
                  - key: node.kubernetes.io/microk8s-controlplane
                    operator: DoesNotExist
