apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: opencontrail-cni
  labels:
    app.kubernetes.io/name: opencontrail-cni
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: opencontrail-cni
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        app.kubernetes.io/name: opencontrail-cni
    spec:
      # This pod must start on a node that has no pod network yet.
      hostNetwork: true
      tolerations:
        - operator: Exists
      priorityClassName: system-node-critical
      nodeSelector:
        kubernetes.io/os: linux
      automountServiceAccountToken: false
      # A Service named opencontrail-apiserver would otherwise set
      # OPENCONTRAIL_APISERVER_PORT, which is one of our settings.
      enableServiceLinks: false
      containers:
        - name: installer
          image: opencontrail-cni:latest
          imagePullPolicy: IfNotPresent
          args: [install, --watch]
          env:
            - name: OPENCONTRAIL_ROOT
              value: /host
          envFrom:
            - configMapRef:
                name: opencontrail-cni
          readinessProbe:
            exec:
              command: [/opencontrail-installer, verify]
            periodSeconds: 10
            timeoutSeconds: 15
          resources:
            requests:
              cpu: 10m
              memory: 64Mi
          securityContext:
            runAsUser: 0
            privileged: false
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile:
              type: RuntimeDefault
            capabilities:
              drop: [ALL]
              # Unpacking a CNI release as root often leaves /opt/cni/bin
              # owned by the user who built the archive.
              add: [DAC_OVERRIDE]
          volumeMounts:
            - name: cni-bin
              mountPath: /host/opt/cni/bin
            - name: cni-conf
              mountPath: /host/etc/cni/net.d
            # Lets uninstall see whether pods are attached.
            - name: contrail-state
              mountPath: /host/var/lib/contrail
              readOnly: true
      volumes:
        - name: cni-bin
          hostPath:
            path: /opt/cni/bin
            type: DirectoryOrCreate
        - name: cni-conf
          hostPath:
            path: /etc/cni/net.d
            type: DirectoryOrCreate
        - name: contrail-state
          hostPath:
            path: /var/lib/contrail
            type: DirectoryOrCreate
