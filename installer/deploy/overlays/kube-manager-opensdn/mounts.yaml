# Generated from the chart by "make manifests". Do not edit.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: kube-manager
  namespace: kube-system
spec:
  template:
    spec:
      containers:
        - name: kube-manager
          volumeMounts:
            - mountPath: /etc/contrail/ssl
              name: certificates
              readOnly: true
            - $patch: delete
              mountPath: /etc/contrail
            - $patch: delete
              mountPath: /etc/kubernetes
      volumes:
        - hostPath:
            path: /etc/contrail/ssl
            type: DirectoryOrCreate
          name: certificates
        - $patch: delete
          name: etc-contrail
        - $patch: delete
          name: etc-kubernetes
