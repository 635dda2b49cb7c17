# Contrail 4 and later: the plugin on workers, and kube-manager on masters.
# Point the image contrail-kube-manager at your site's own with "images:".
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../workers-only
  - daemonset.yaml
# Merge the image's settings into this from your own kustomization, and put
# passwords in a Secret of the same name. The chart's values.yaml lists them.
configMapGenerator:
  - name: kube-manager
    namespace: kube-system
