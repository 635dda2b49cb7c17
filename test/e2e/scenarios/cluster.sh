# shellcheck shell=bash
# Two nodes under the chart: the README's install, helm test, a rollback, and removal node by node.
. test/e2e/lib/common.sh
. test/e2e/lib/containerd.sh
. test/e2e/lib/contrail.sh
. test/e2e/lib/daemonset.sh
. test/e2e/lib/kubernetes.sh
. test/e2e/lib/second-node.sh
chart=installer/deploy/helm/opencontrail-cni
config=/etc/cni/net.d/11-opencontrail.conf
changed=/root/changed

helm() { /src/.cache/e2e/helm-3/bin/helm --namespace kube-system "$@"; }

# The version stays the same, as it does for every change to a checkout that is already dirty.
make_changed_image() {
  mkdir $changed
  tar -c --exclude ./.cache --exclude ./.git --exclude ./dist . | tar -x -C $changed
  printf 'package main\n\nfunc init() { version += "-changed" }\n' > $changed/plugins/opencontrail/changed.go
  PATH=$PATH:/usr/local/go/bin GOPROXY=off make -C $changed image
}

# test_reaches PATTERN: helm test passes, and names such a gateway.
test_reaches() { helm test opencontrail-cni --logs | grep -x "ok: the pod reaches its gateway $1 on eth0"; }

both_nodes_run() {
  prints "opencontrail $1" /opt/cni/bin/opencontrail --version && prints "opencontrail $1" on_second /opt/cni/bin/opencontrail --version
}

# remove_from NODE, as docs/install.md says. These pods have no controller, hence --force.
remove_from() {
  kubectl drain "$1" --ignore-daemonsets --force --timeout 120s
  kubectl --namespace kube-system wait pod --for condition=Ready --timeout 120s \
    --selector app.kubernetes.io/name=opencontrail-cni --field-selector "spec.nodeName=$1"
}

# installer_pid is that of the first node's installer.
installer_pid() { pgrep --ns $$ --nslist net --full '^/opencontrail-installer .*--watch'; }

# pods_mounts lists the pods' network namespaces and API tokens that are mounted in the installer.
pods_mounts() { awk '$5 ~ "^/node/.*(/netns/cni-|/kube-api-access-)"' "/proc/$(installer_pid)/mountinfo"; }

uninstallers_run() {
  kubectl --namespace kube-system get pods --selector app.kubernetes.io/name=opencontrail-cni -o json |
    satisfies '[.items[] | .spec.containers[0].args[0] + " " + .status.phase] == ["uninstall Running", "uninstall Running"]'
}

step "start two nodes, which have no network yet"
start make-image make_changed_image
making_image=$!
start_containerd /opt/cni/bin /etc/cni/net.d
start_control_plane 1.34
start_second_node fd48::/64
start_contrail_for_kubernetes 0s
start_kubelet --container-runtime-endpoint unix:///run/containerd/containerd.sock
await kubectl get node second
await node_lacks_a_network

step "the README's install prints no warning, and helm test passes right after it"
kubectl cordon second
helm install opencontrail-cni $chart --set workersOnly=true 2> /tmp/warnings
prints "" cat /tmp/warnings
test_reaches 10.47.255.254
await is_rolled_out_on 2

step "it passes over IPv6 too"
kubectl uncordon second
kubectl cordon node
test_reaches 'fd48::[0-9a-f:]*'
kubectl uncordon node

step "the installer sees the node's kubelet and containerd, and the mounts of pods that start later"
run_pods_on node a b
run_pods_on second c d
installer=$(installer_pid)
for program in kubelet containerd; do
  pid=$(pgrep --ns $$ --nslist pid --exact $program)
  cmp "/proc/$pid/cmdline" "/proc/$installer/root/node/proc/$pid/cmdline"
done
await listed "the pods' mounts" 4 pods_mounts

step "upgrade to a changed image of the same version, with no tag given, while a pings b"
start_ping a b
wait $making_image
ctr --namespace k8s.io images import $changed/dist/opencontrail-cni-image.tar
on_second ctr --namespace k8s.io images import /first/changed/dist/opencontrail-cni-image.tar
helm upgrade opencontrail-cni $changed/$chart --reuse-values --set maxUnavailable=2
await both_nodes_run "$VERSION-changed"

step "helm rollback brings the old binary back"
helm rollback opencontrail-cni
await both_nodes_run "$VERSION"
ping_lost_nothing a

step "a master that has only the oldest label is still known as one"
kubectl label node second node-role.kubernetes.io/master=
helm upgrade opencontrail-cni $chart --reuse-values --dry-run=server > /tmp/rendered.yaml
grep -F '{"key":"node-role.kubernetes.io/master","operator":"DoesNotExist"}' /tmp/rendered.yaml
kubectl label node second node-role.kubernetes.io/master-

step "helm test fails where the gateway is dead, though the pod starts"
helm upgrade opencontrail-cni $chart --reuse-values --set maxUnavailable=2,config.gateway-wait=off
await grep gateway-wait $config
kubectl cordon second
gateway_link=$(find /sys/class/net -name 'simgw*' -printf %f)
ip link set "$gateway_link" down
refuses "on eth0 did not answer a ping" helm test opencontrail-cni --logs
ip link set "$gateway_link" up
kubectl uncordon second
await is_rolled_out_on 2

step "removal: each node keeps the plugin while it has pods"
start_ping c d
helm upgrade opencontrail-cni $chart --reuse-values --set uninstall.enabled=true
await uninstallers_run
test -f $config
on_second test -f $config

step "drain one node: it loses the plugin, and the other keeps its network and starts a new pod"
listed "the pods' mounts" 4 pods_mounts # it must let go of those that it started with, too
remove_from node
listed "the pods' mounts" 0 pods_mounts
prints "" find /etc/cni /opt/cni -name '*opencontrail*'
node_is_clean
run_pods_on second e
pod_pings e c
ping_lost_nothing c

step "drain the other, and finish"
remove_from second
daemonset rollout status --timeout 120s
helm uninstall opencontrail-cni --wait
prints "" on_second find /etc/cni /opt/cni -name '*opencontrail*'
prints "" kubectl get pods --namespace kube-system --field-selector metadata.name=opencontrail-cni-test -o name
no_sandbox_failed
