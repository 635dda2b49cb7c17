# A key that is left empty keeps its default, except that an empty tolerations, priorityClassName
# or resources means none. Numbers and booleans may be quoted. Quote a name that looks like a number.

image:
  repository: opencontrail-cni
  # By default that of the last "make image" in this checkout, or the chart's release. A digest may
  # follow: v1.0.0@sha256:... Give each image its own, or helm rollback cannot bring one back.
  tag: ""
  pullPolicy: IfNotPresent
# Secrets, as [{name: registry}] or [registry].
imagePullSecrets: []

# The plugin's config keys, nested as in its config file, or as the official plugin
# spells them. Folders that they name are mounted in the pod. For example:
#   config:
#     timeout: 90s
#     apiserver: {address: [192.0.2.10, 192.0.2.11]}
config: {}

# Secrets in the release's namespace. The installer copies each to the node,
# with mode 0600, and names the copy in the config.
credentials:
  secretName: ""
  key: credentials.json
ca:
  secretName: ""
  key: ca.crt

# Whose folders to use: standard, k3s, k3s-flannel, rke2, microk8s or openshift.
preset: standard
# These override the preset's. Where the runtime reads another folder, the pod stays unready
# and names the value to set. If binDir is a symlink, restart the pod after it is repointed.
binDir: ""
confDir: ""
# More of the node's folders that the plugin uses, such as the state-dir of a
# Multus delegate: [{path: /var/lib/blue}, {path: /etc/ssl/certs, readOnly: true}]
extraHostPaths: []

# The installer's flags of the same names. An empty one keeps its default. The config
# has CNI 0.3.1 (0.4.0 on OpenShift) and log level info unless you set them,
# on Contrail 3 too.
installer:
  name: ""
  cni-version: ""
  conf-name: ""
  chain: []
  displace: false
  replace-official: false
  replace-loopback: false
  replace-portmap: false
  # Any other flag, as OPENCONTRAIL_<FLAG>.
  env: {}
  resources:
    requests: {cpu: 10m, memory: 64Mi}

# kubectl exec and logs pick this container; before kubectl 1.21, add -c monitor.
monitor:
  # Turn it off for an image that has no monitor.
  enabled: true
  intervalSeconds: 45
  port: 9746
  # Listen on the node's address rather than on loopback. A PodMonitor implies it.
  expose: false
  # Each pod's packets, bytes and errors. That is six more series for each of its interfaces.
  perPodMetrics: false
  # Its one capability. Turn it off where root owns /var/lib/contrail and all in it.
  dacOverride: true
  resources:
    requests: {cpu: 10m, memory: 32Mi}

# Both need the Prometheus Operator. The labels are those that your Prometheus selects by.
podMonitor:
  enabled: false
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
# A ConfigMap with the label grafana_dashboard: "1", which Grafana's sidecar loads.
grafanaDashboard:
  enabled: false
  # By default the release's. Name Grafana's own if its sidecar looks only there.
  namespace: ""
  labels: {}
  annotations: {}

# Keep off masters, as Contrail 4 and later require.
workersOnly: false
nodeSelector: {}
# A node must satisfy this, nodeSelector and workersOnly.
affinity: {}
# The taint of a node that is not ready is always tolerated. The pod of helm test takes
# only those that name a key, so that it stays off nodes that are down or cordoned.
tolerations:
  - operator: Exists
priorityClassName: system-node-critical
podAnnotations: {}
podLabels: {}
maxUnavailable: 10%
# Long enough for /readyz to fail three times on a bad config, which stops the rollout.
minReadySeconds: 60

# kube-manager on the masters, for Contrail 4 and later.
kubeManager:
  enabled: false
  # Your site's image, with its tag.
  image: ""
  # The image's settings, as read from the source of OpenSDN's:
  #   CONTROLLER_NODES            by default the master's address; CONFIG_NODES,
  #                               CONFIGDB_NODES and ANALYTICS_NODES override it
  #   KUBERNETES_API_SERVER       by default the master's address
  #   KUBERNETES_API_SECURE_PORT  6443; the preset microk8s sets 16443
  #   KUBERNETES_CLUSTER_NAME     k8s; the chart sets it from config.cluster-name
  #   KUBERNETES_POD_SUBNETS      10.32.0.0/12
  #   KUBERNETES_SERVICE_SUBNETS  10.96.0.0/12
  #   AUTH_MODE, KEYSTONE_AUTH_*  noauth
  env: {}
  # A Secret with more of them, such as KEYSTONE_AUTH_ADMIN_PASSWORD.
  secretName: ""
  # Mount the master's /etc/contrail and /etc/kubernetes, for an image that
  # reads its settings there. One that writes its own would overwrite the master's.
  hostConfig: false
  resources: {}

# Turn the DaemonSet into its own uninstaller, before helm uninstall. A node keeps the
# plugin until it has no attached pods, so the nodes can be drained one at a time.
uninstall:
  enabled: false
  # Go ahead on nodes that still have attached pods.
  force: false
