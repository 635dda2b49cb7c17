# For the kube-manager images of Contrail 5, Tungsten Fabric and OpenSDN. They
# write /etc/contrail, token and all, which must not land in the master's folder.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../kube-manager
patches:
  - path: mounts.yaml
