# Contrail 4 and later: the plugin on workers, and kube-manager on masters.
# Point the image contrail-kube-manager at your site's own with "images:".
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../workers-only
  - daemonset.yaml
