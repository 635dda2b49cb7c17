# The plugin on every node. Your own kustomization can list these under "components":
#
#   ../components/metrics      metrics on the node's address, without authentication
#   ../components/before-1.19  for Kubernetes 1.14 to 1.18. Their kubectl cannot build this,
#                              so pipe a newer one's "kubectl kustomize" into "kubectl apply -f -".
#
# Where the runtime's folders are elsewhere, leave the settings alone and move the volume
# cni-bin, cni-conf, contrail-state or cni-log:
#
#   patches:
#     - patch: |
#         apiVersion: apps/v1
#         kind: DaemonSet
#         metadata: {name: opencontrail-cni, namespace: kube-system}
#         spec: {template: {spec: {volumes: [{name: cni-bin, hostPath: {path: /var/lib/cni/bin}}]}}}
#
# Copied credentials need the config folder mounted at its own path. Mount any other file or
# folder that the config names in the monitor, at its own path, or the pod stays unready.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kube-system
resources:
  - daemonset.yaml
# Merge settings into this from your own kustomization: any flag of the
# installer, as OPENCONTRAIL_<FLAG>. A change rolls the DaemonSet.
configMapGenerator:
  - name: opencontrail-cni
