# Generated from the chart by "make manifests". Do not edit.
# Turns the running DaemonSet into its own uninstaller, with the same image and
# settings. Each pod waits until its node has no attached pods, removes the
# plugin, and then turns ready. OPENCONTRAIL_FORCE=true on the DaemonSet ends the wait.
spec:
  minReadySeconds: null
  template:
    metadata:
      annotations:
        kubectl.kubernetes.io/default-container: installer
    spec:
      containers:
        - args:
            - uninstall
            - --watch
          name: installer
          readinessProbe:
            exec:
              command:
                - /opencontrail-installer
                - verify
                - --absent
          volumeMounts:
            - mountPath: /node
              mountPropagation: HostToContainer
              name: node
              readOnly: null
        - name: monitor
          readinessProbe: null
      volumes:
        - hostPath:
            path: /
            type: Directory
          name: node
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 100%
