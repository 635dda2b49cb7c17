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
          volumeMounts:
            - name: etc-kubernetes
              mountPath: /etc/kubernetes
            - name: etc-contrail
              mountPath: /etc/contrail
            - name: log
              mountPath: /var/log/contrail
      volumes:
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
