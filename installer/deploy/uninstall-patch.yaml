# Turns the running DaemonSet into its own uninstaller, with the same image and
# settings. Each pod waits until its node has no attached pods, removes the
# plugin, and then turns ready. OPENCONTRAIL_FORCE=true on the DaemonSet ends the wait.
spec:
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 100%
  minReadySeconds: 0
  template:
    metadata:
      annotations:
        kubectl.kubernetes.io/default-container: installer
    spec:
      containers:
        - name: installer
          args: [uninstall, --watch]
          readinessProbe:
            exec:
              command: [/opencontrail-installer, verify, --absent]
          # To remove the cached Keystone tokens.
          volumeMounts:
            - name: contrail-state
              mountPath: /host/var/lib/contrail
              readOnly: false
            # To remove the binaries in an earlier binDir.
            - name: node
              mountPath: /node
              readOnly: false
        # It stays to finish pending deletes, but without a config it would never turn ready.
        - name: monitor
          readinessProbe: null
