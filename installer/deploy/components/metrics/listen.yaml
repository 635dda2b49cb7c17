# Generated from the chart by "make manifests". Do not edit.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: opencontrail-cni
  namespace: kube-system
spec:
  template:
    spec:
      containers:
        - name: installer
        - args:
            - --listen=[$(NODE_IP)]:9746
          env:
            - name: NODE_IP
              valueFrom:
                fieldRef:
                  fieldPath: status.podIP
          livenessProbe:
            httpGet:
              host: null
          name: monitor
          ports:
            - containerPort: 9746
              name: metrics
          readinessProbe:
            httpGet:
              host: null
