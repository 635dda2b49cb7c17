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
            - {mountPath: /etc/kubernetes, $patch: delete}
            - {mountPath: /etc/contrail, $patch: delete}
            - {name: certificates, mountPath: /etc/contrail/ssl, readOnly: true}
      volumes:
        - {name: etc-kubernetes, $patch: delete}
        - {name: etc-contrail, $patch: delete}
        - name: certificates
          hostPath:
            path: /etc/contrail/ssl
            type: DirectoryOrCreate
