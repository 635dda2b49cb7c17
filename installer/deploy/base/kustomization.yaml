apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kube-system
resources:
  - daemonset.yaml
# Merge settings into this from your own kustomization: any flag of the
# installer, as OPENCONTRAIL_<FLAG>. A change rolls the DaemonSet.
configMapGenerator:
  - name: opencontrail-cni
