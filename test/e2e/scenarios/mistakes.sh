# shellcheck shell=bash
# An operator's mistakes under the chart, on a node with Debian's containerd. Each leaves running
# pods untouched, makes the DaemonSet's pod unready, and shows its cause within a minute.
. test/e2e/lib/common.sh
. test/e2e/lib/containerd.sh
. test/e2e/lib/contrail.sh
. test/e2e/lib/daemonset.sh
. test/e2e/lib/kubernetes.sh
chart=/src/installer/deploy/helm/opencontrail-cni
bin_dir=/usr/lib/cni
conf=/etc/cni/net.d/11-opencontrail.conf
list=/etc/cni/net.d/11-opencontrail.conflist
multus=/etc/cni/net.d/00-multus.conf
draft=/etc/cni/net.d/.draft # containerd 1.6 does not notice a file that is moved in from another folder

# deploy [--set VALUE]...: every other value goes back to its default.
deploy() {
  /src/.cache/e2e/helm-4/bin/helm --namespace kube-system upgrade --install --reset-values opencontrail-cni $chart \
    --set "image.tag=$VERSION" "$@" > /dev/null
}

# Only the events count, since the pod's own settings hold the mistake too.
described() {
  kubectl --namespace kube-system describe pods --selector app.kubernetes.io/name=opencontrail-cni |
    sed -n '/^Events:/,/^Name:/p' | grep "$1"
}

is_unready() { daemonset get -o json | satisfies '.status | .updatedNumberScheduled == 1 and .numberReady == 0'; }

# shows_the_cause PATTERN COMMAND...: the command makes the mistake.
shows_the_cause() {
  local began=$SECONDS
  "${@:2}"
  await described "$1"
  await logged "$1"
  await is_unready
  step "the cause showed after $((SECONDS - began))s"
  described "$1"
  ((SECONDS - began <= 60)) || fail "that is more than a minute"
  refuses FAIL in_the_pod opencontrail doctor
}

rollout_has_stopped() {
  is_unready
  refuses "timed out" daemonset rollout status --timeout 1s
}

is_mended() {
  await is_rolled_out
  in_the_pod opencontrail doctor > /var/log/doctor.log
}

# new_pod_works NAME
new_pod_works() {
  run_pods "$1"
  pod_pings "$1" b > /dev/null
}

# went_through_multus POD NETWORK
went_through_multus() {
  kubectl get pod "$1" -o json |
    satisfies ".metadata.annotations[\"k8s.v1.cni.cncf.io/network-status\"] | fromjson[0].name == \"$2\""
}

# point_multus_at FILE
point_multus_at() {
  jq -n --arg file "$1" --arg kubeconfig "$KUBECONFIG" '{cniVersion: "0.3.1", name: "multus-cni-network", type: "multus",
    kubeconfig: $kubeconfig, clusterNetwork: $file, readinessindicatorfile: $file}' > $draft
  mv $draft $multus
}

# Linkerd's installer makes a list of a .conf, under another network name. tuning stands in for its plugin.
rename_as_a_mesh() {
  ln -s tuning $bin_dir/linkerd-cni
  jq '{cniVersion: "0.3.0", name: "k8s-pod-network", plugins: [del(.cniVersion), {type: "linkerd-cni"}]}' $conf > $draft
  mv $draft $list
  rm $conf
}

step "start a cluster, which has no network yet"
start_debians_containerd
start_control_plane 1.34
start_contrail_for_kubernetes 0s
start_kubelet --container-runtime-endpoint unix:///run/containerd/containerd.sock
await node_lacks_a_network
cp $bin_dir/loopback /root/debians-loopback

step "mistake: install with the default binDir, which this containerd never reads"
shows_the_cause "set binDir to $bin_dir" deploy
node_lacks_a_network

step "setting binDir mends it, and Debian's loopback, which needs a libc, stays and does not fail doctor"
deploy --set binDir=$bin_dir
is_mended
grep "$bin_dir/loopback" /var/log/doctor.log
grep -q libc.so $bin_dir/loopback
cmp /root/debians-loopback $bin_dir/loopback
await node_is_ready
run_pods a b
start_ping a b
cp $conf /root/working.conf

step "mistake: an upgrade that forgets binDir"
shows_the_cause "set binDir to $bin_dir" deploy
new_pod_works c
cmp /root/working.conf $conf
rollout_has_stopped
ping_lost_nothing a

step "mistake: a misspelt plugin in the chain"
shows_the_cause bandwith deploy --set binDir=$bin_dir --set 'installer.chain={bandwith}'
new_pod_works d
cmp /root/working.conf $conf
test ! -e $list
rollout_has_stopped
ping_lost_nothing a

step "mistake: a chain, which renames the file that Multus names"
cp /src/.cache/e2e/bin/multus $bin_dir/
point_multus_at $conf
shows_the_cause "$multus.*clusterNetwork.*${list##*/}" deploy --set binDir=$bin_dir --set 'installer.chain={bandwidth}'
new_pod_works e
went_through_multus e opencontrail
rollout_has_stopped
ping_lost_nothing a

step "pointing Multus at the list mends it"
point_multus_at $list
is_mended
satisfies '[.plugins[].type] == ["opencontrail", "bandwidth"]' < $list
new_pod_works f
went_through_multus f opencontrail

step "go back to a .conf, which Multus names"
point_multus_at $conf
deploy --set binDir=$bin_dir
is_mended
test ! -e $list

step "mistake: a mesh renames that file"
shows_the_cause "$multus.*clusterNetwork.*${list##*/}" rename_as_a_mesh
ping_lost_nothing a

step "pointing Multus at the list mends it, under the mesh's name for the network"
point_multus_at $list
is_mended
new_pod_works g
went_through_multus g k8s-pod-network

step "no pod was disturbed"
ping_lost_nothing a
ports_are 7
nothing_restarted
no_sandbox_failed
