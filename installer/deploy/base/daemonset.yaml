# Generated from the chart by "make manifests". Do not edit.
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
  minReadySeconds: 60
  template:
    metadata:
      labels:
        app.kubernetes.io/name: opencontrail-cni
      annotations:
        kubectl.kubernetes.io/default-container: monitor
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
      securityContext:
        # SELinux lets no confined container write the host's folders.
        seLinuxOptions:
          type: spc_t
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: installer
          image: opencontrail-cni:latest
          imagePullPolicy: IfNotPresent
          args:
            - install
            - --watch
          env:
            - name: OPENCONTRAIL_NODE_VIEW
              value: /node
            - name: OPENCONTRAIL_ROOT
              value: /host
            - name: OPENCONTRAIL_STATUS_FILE
              value: /status/installer.json
          readinessProbe:
            exec:
              command:
                - /opencontrail-installer
                - verify
            periodSeconds: 10
            timeoutSeconds: 15
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            requests:
              cpu: 10m
              memory: 64Mi
          securityContext:
            runAsUser: 0
            privileged: false
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop:
                - ALL
              # Unpacking a CNI release as root often leaves /opt/cni/bin
              # owned by the user who built the archive.
              add:
                - DAC_OVERRIDE
          volumeMounts:
            - name: cni-bin
              mountPath: /host/opt/cni/bin
            - name: cni-conf
              mountPath: /host/etc/cni/net.d
            - name: manifest
              mountPath: /host/var/lib/opencontrail-cni
            # To read the runtime's config. Through it, uninstall also sees whether pods are
            # attached, and removes cached Keystone tokens and the programs in an earlier binDir.
            # Without the propagation, it would hold on to the mounts of pods that have gone.
            - name: node
              mountPath: /node
              mountPropagation: HostToContainer
              readOnly: true
            - name: status
              mountPath: /status
          envFrom:
            - configMapRef:
                name: opencontrail-cni
        - name: monitor
          image: opencontrail-cni:latest
          imagePullPolicy: IfNotPresent
          command:
            - /opencontrail-monitor
          env:
            - name: OPENCONTRAIL_STATUS_FILE
              value: /status/installer.json
          # An agent that is away makes the pod unready, and restarts nothing.
          readinessProbe:
            httpGet:
              host: 127.0.0.1
              port: 9746
              path: /readyz
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet:
              host: 127.0.0.1
              port: 9746
              path: /healthz
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests:
              cpu: 10m
              memory: 32Mi
          securityContext:
            runAsUser: 0
            privileged: false
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop:
                - ALL
              # Contrail's packages and images give /var/lib/contrail to the user contrail.
              add:
                - DAC_OVERRIDE
          volumeMounts:
            # At the default paths, so that doctor needs no flags.
            - name: cni-bin
              mountPath: /opt/cni/bin
              readOnly: true
            - name: cni-conf
              mountPath: /etc/cni/net.d
              readOnly: true
            - name: status
              mountPath: /status
              readOnly: true
            - name: contrail-state
              mountPath: /var/lib/contrail
            - name: cni-log
              mountPath: /var/log/contrail/cni
            # The monitor takes the same locks as the plugin's calls on the node.
            - name: cni-locks
              mountPath: /run/opencontrail-cni
            # Introspect may ask for the node's certificate.
            - name: contrail-ssl
              mountPath: /etc/contrail/ssl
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
        - name: cni-log
          hostPath:
            path: /var/log/contrail/cni
            type: DirectoryOrCreate
        - name: cni-locks
          hostPath:
            path: /run/opencontrail-cni
            type: DirectoryOrCreate
        - name: contrail-ssl
          hostPath:
            path: /etc/contrail/ssl
            type: DirectoryOrCreate
        - name: manifest
          hostPath:
            path: /var/lib/opencontrail-cni
            type: DirectoryOrCreate
        - name: node
          hostPath:
            path: /
            type: Directory
        - name: status
          emptyDir:
            medium: Memory
