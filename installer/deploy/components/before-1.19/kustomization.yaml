# Kubernetes before 1.19 refuses seccompProfile, and takes an annotation instead.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - path: seccomp.yaml
