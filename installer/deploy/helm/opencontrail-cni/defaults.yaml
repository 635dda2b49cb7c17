# Generated from the chart by "make manifests". Do not edit.
# A copy of values.yaml, which a template cannot read.
image:
  repository: opencontrail-cni
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []
config: {}
credentials:
  secretName: ""
  key: credentials.json
ca:
  secretName: ""
  key: ca.crt
preset: standard
binDir: ""
confDir: ""
extraHostPaths: []
installer:
  name: ""
  cni-version: ""
  conf-name: ""
  chain: []
  displace: false
  replace-official: false
  replace-loopback: false
  replace-portmap: false
  env: {}
  resources:
    requests: {cpu: 10m, memory: 64Mi}
monitor:
  enabled: true
  intervalSeconds: 45
  port: 9746
  expose: false
  perPodMetrics: false
  dacOverride: true
  resources:
    requests: {cpu: 10m, memory: 32Mi}
podMonitor:
  enabled: false
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
grafanaDashboard:
  enabled: false
  namespace: ""
  labels: {}
  annotations: {}
workersOnly: false
nodeSelector: {}
affinity: {}
tolerations:
  - operator: Exists
priorityClassName: system-node-critical
podAnnotations: {}
podLabels: {}
maxUnavailable: 10%
minReadySeconds: 60
kubeManager:
  enabled: false
  image: ""
  env: {}
  secretName: ""
  hostConfig: false
  resources: {}
uninstall:
  enabled: false
  force: false
