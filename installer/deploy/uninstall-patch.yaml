# Turns the running DaemonSet into its own uninstaller, with the same image and
# settings. Each pod waits until its node has no attached pods, removes the
# plugin, and then turns ready.
spec:
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 100%
  template:
    spec:
      containers:
        - name: installer
          args: [uninstall, --watch]
          readinessProbe:
            exec:
              command: [/opencontrail-installer, verify, --absent]
