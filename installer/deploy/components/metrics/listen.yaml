apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: opencontrail-cni
  namespace: kube-system
spec:
  template:
    spec:
      containers:
        - name: installer # named so that it stays first
        - name: monitor
          args: ["--listen=[$(NODE_IP)]:9746"]
          env:
            - name: NODE_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
          ports:
            - {name: metrics, containerPort: 9746}
          readinessProbe:
            httpGet: {host: null}
          livenessProbe:
            httpGet: {host: null}
