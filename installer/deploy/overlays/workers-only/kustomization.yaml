# With Contrail 4 and later, masters must not run the plugin.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
patches:
  - path: affinity.yaml
