# Serves the metrics on the node's address, since Prometheus cannot reach loopback.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - path: listen.yaml
