# A key that you leave empty keeps its default. The exceptions are tolerations, priorityClassName and
# resources, where empty means none. You may quote numbers and booleans. You must quote a name that
# looks like a number.

image:
  repository: opencontrail-cni
  # In a checkout, the default is the tag that the last "make image" printed. In a released chart,
  # it is the release's version. You may add a digest: v1.0.0@sha256:...
  # Give each image a tag of its own, or helm rollback cannot bring the earlier image back.
  tag: ""
  pullPolicy: IfNotPresent
# The Secrets for pulling the images, as [{name: registry}] or [registry].
imagePullSecrets: []

# The plugin's config keys, as docs/configuration.md lists them. The keys of Contrail's own plugin
# work too. If a key names a folder on the node, the chart mounts that folder. For example:
#   config:
#     timeout: 90s
#     apiserver: {address: [192.0.2.10, 192.0.2.11]}
config: {}

# For a secured config API: the Secrets, in the release's namespace, that hold the Keystone
# credentials and the CA certificates. The installer copies each file to the node with mode 0600,
# and names the copy in the config.
credentials:
  secretName: ""
  key: credentials.json
ca:
  secretName: ""
  key: ca.crt

# Selects the CNI folders of a distribution: standard, k3s, k3s-flannel, rke2, microk8s or openshift.
preset: standard
# The node's folders for CNI binaries and CNI configs, if the preset's do not fit. When the runtime
# reads another folder, the pod stays unready and names the value to set.
# If binDir is a symlink, restart the pod whenever the symlink gets a new target.
binDir: ""
confDir: ""
# More folders of the node to mount in the monitor, such as the state-dir of a config that Multus
# delegates to. For example: [{path: /var/lib/blue}, {path: /etc/ssl/certs, readOnly: true}]
extraHostPaths: []

# Each of these sets the installer's flag of the same name, which docs/installer.md explains.
# By default the config gets CNI version 0.3.1 (0.4.0 on OpenShift) and the log level info.
# Unlike the installer in a shell, the chart keeps those defaults when you set config.apiserver.
installer:
  name: ""
  cni-version: ""
  conf-name: ""
  chain: []
  displace: false
  replace-official: false
  replace-loopback: false
  replace-portmap: false
  # Any other flag of the installer, as a variable named OPENCONTRAIL_<FLAG>.
  env: {}
  resources:
    requests: {cpu: 10m, memory: 64Mi}

# The container that repairs the ports of running pods, and serves metrics. kubectl exec and
# kubectl logs pick it by default. Before kubectl 1.21, add -c monitor.
monitor:
  # The plugin works without it. Turn it off for an image of the first release, which has no monitor.
  enabled: true
  # How often the monitor checks the node's ports.
  intervalSeconds: 45
  # The node's port for /metrics, /healthz and /readyz.
  port: 9746
  # Listen on the node's address, and not on 127.0.0.1. podMonitor.enabled turns this on too.
  expose: false
  # Count each pod's packets, bytes and errors. This adds six series for each interface of each pod.
  perPodMetrics: false
  # Give the monitor the capability DAC_OVERRIDE, so that it can write to folders that the user
  # contrail owns. You can turn it off if root owns /var/lib/contrail and everything in it.
  dacOverride: true
  resources:
    requests: {cpu: 10m, memory: 32Mi}

# A PodMonitor that scrapes the metrics, and a PrometheusRule with the alerts. Both need the
# Prometheus Operator. Give each the labels by which your Prometheus selects such objects.
podMonitor:
  enabled: false
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
# The dashboard, as a ConfigMap with the label grafana_dashboard: "1". Grafana's sidecar loads it.
grafanaDashboard:
  enabled: false
  # The default is the release's namespace. If the sidecar looks only in Grafana's, name that here.
  namespace: ""
  labels: {}
  annotations: {}

# Keep the plugin off the masters, as Contrail 4 and later require.
workersOnly: false
nodeSelector: {}
# A node gets the plugin only if it satisfies affinity, nodeSelector and workersOnly.
affinity: {}
# The DaemonSet always tolerates the taint of a node that is not ready. For the pod of helm test,
# a toleration without a key covers only the masters' taints, so that this pod stays off nodes
# that are down or cordoned.
tolerations:
  - operator: Exists
priorityClassName: system-node-critical
podAnnotations: {}
podLabels: {}
# How many nodes a rollout updates at a time.
maxUnavailable: 10%
# How long those nodes must stay ready before the rollout goes on. Keep it long enough for the
# readiness probe to fail three times, so that a bad config stops the rollout.
minReadySeconds: 60

# Run kube-manager on the masters, for Contrail 4 and later.
kubeManager:
  enabled: false
  # Your site's image, with its tag.
  image: ""
  # The image's environment variables. These names and defaults were read from the source of
  # OpenSDN's image:
  #   CONTROLLER_NODES            by default the master's address; CONFIG_NODES,
  #                               CONFIGDB_NODES and ANALYTICS_NODES override it
  #   KUBERNETES_API_SERVER       by default the master's address
  #   KUBERNETES_API_SECURE_PORT  6443; the preset microk8s sets 16443
  #   KUBERNETES_CLUSTER_NAME     k8s; the chart sets it from config.cluster-name
  #   KUBERNETES_POD_SUBNETS      10.32.0.0/12
  #   KUBERNETES_SERVICE_SUBNETS  10.96.0.0/12
  #   AUTH_MODE, KEYSTONE_AUTH_*  noauth
  env: {}
  # A Secret with more variables, such as KEYSTONE_AUTH_ADMIN_PASSWORD.
  secretName: ""
  # Mount the master's /etc/contrail and /etc/kubernetes, for an image that reads its settings
  # there. Leave this off for an image that writes its own, which would overwrite the master's.
  hostConfig: false
  resources: {}

# Set this before helm uninstall, to have the DaemonSet remove the plugin from the nodes. A node
# keeps the plugin until no pod there uses it, so you can drain the nodes one at a time.
uninstall:
  enabled: false
  # Remove the plugin even from a node that still has attached pods or pending deletes.
  force: false
