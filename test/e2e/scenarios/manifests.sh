# shellcheck shell=bash
# What needs no node: the chart under both Helms, the alert rules under promtool, and an old API server.
. test/e2e/lib/common.sh
deploy=/src/installer/deploy
chart=$deploy/helm/opencontrail-cni
tools=/src/.cache/e2e

install_deb
for helm in helm-3 helm-4; do
  step "the chart, under $helm"
  $tools/$helm/bin/helm lint --strict $chart
  PATH=$tools/$helm/bin:$PATH env --chdir test/e2e/manifests manifests.test -test.v
done

step "start Kubernetes 1.15, which like 1.14 has no seccompProfile"
start etcd $tools/kubernetes-1.23/bin/etcd --data-dir /var/lib/etcd
start kube-apiserver $tools/kubernetes-1.15/bin/kube-apiserver --etcd-servers http://127.0.0.1:2379 \
  --bind-address 127.0.0.1 --advertise-address 10.99.0.1 --service-cluster-ip-range 10.96.0.0/24
old_kubectl() { $tools/kubernetes-1.15/bin/kubectl --server http://127.0.0.1:8080 "$@"; }
await old_kubectl get namespace kube-system
accepted() { old_kubectl apply --server-dry-run --filename "$1"; }

step "it takes the manifests that are meant for it, and only those"
$tools/kubernetes-1.34/bin/kubectl kustomize $deploy/base > /tmp/new.yaml
refuses 'unknown field "seccompProfile"' accepted /tmp/new.yaml

mkdir /root/site
cat > /root/site/kustomization.yaml <<YAML
resources: [../..$deploy/overlays/kube-manager]
components: [../..$deploy/components/before-1.19, ../..$deploy/components/metrics]
YAML
$tools/kubernetes-1.34/bin/kubectl kustomize /root/site | accepted -
$tools/helm-3/bin/helm template cni $chart --namespace kube-system --kube-version 1.14.10 --skip-tests \
  --set kubeManager.enabled=true,kubeManager.image=manager,credentials.secretName=keystone,preset=openshift | accepted -

step "the uninstall patch fits the released DaemonSet, whose volume a site has moved"
cat > /root/site/kustomization.yaml <<YAML
resources: [../..$tools/released-deploy/base]
components: [../..$deploy/components/before-1.19]
patches:
  - patch: |
      apiVersion: apps/v1
      kind: DaemonSet
      metadata: {name: opencontrail-cni, namespace: kube-system}
      spec: {template: {spec: {volumes: [{name: cni-bin, hostPath: {path: /var/lib/cni/bin}}]}}}
YAML
$tools/kubernetes-1.34/bin/kubectl kustomize /root/site | old_kubectl apply --filename -
old_kubectl --namespace kube-system patch daemonset opencontrail-cni --patch "$(< $deploy/uninstall-patch.yaml)" -o json |
  satisfies '[.spec.template.spec.volumes[].hostPath.path] | index("/") and index("/var/lib/cni/bin")'
