# shellcheck shell=bash
# Kubernetes 1.34 with containerd: the life of a node under the manifests that we ship.
. test/e2e/lib/common.sh
. test/e2e/lib/containerd.sh
. test/e2e/lib/contrail.sh
. test/e2e/lib/kubernetes.sh
deploy=/src/installer/deploy
config=/etc/cni/net.d/11-opencontrail.conf

daemonset() { kubectl --namespace kube-system "$@" daemonset/opencontrail-cni; }
rolled_out() { daemonset rollout status --timeout 120s; }
accepted() { kubectl create --dry-run=server --validate=strict "$@"; }
restarts() { kubectl get pods -o 'jsonpath={..restartCount}'; }

step "start a cluster, which has no network yet"
start_containerd
ctr --namespace k8s.io images import /src/dist/opencontrail-cni-image.tar
start_control_plane 1.34
start_contrail_for_kubernetes 2s # later than the kubelet, so that ADD has to wait
tar -xzf /src/dist/opencontrail-cni_"$VERSION"_"$(dpkg --print-architecture)".tar.gz --strip-components 1 -C /tmp
start_kubelet "$(/tmp/opencontrail-installer render kubelet-flags --kubelet-version 1.34)"
await node_lacks_a_network

step "the API server accepts every manifest"
for kustomization in "$deploy/base" "$deploy"/overlays/*; do accepted --kustomize "$kustomization"; done
for manager in kube-network-manager kube-manager; do
  /tmp/opencontrail-installer render $manager --manager-image test.invalid/$manager | accepted --filename -
done

step "one apply makes the node Ready"
kubectl apply --kustomize $deploy/base
rolled_out
await node_is_ready

step "pods reach each other"
run_pods a b
pod_pings a b
pod_pings b a
ports_are 2

step "the DaemonSet puts back what is deleted"
rm $config
await test -f $config

step "roll the DaemonSet to another image and setting, while a pings b"
kubectl exec a -- ping -i 0.2 "$(pod_ip b)" > /tmp/ping.out &
await grep seq= /tmp/ping.out
mkdir /root/site
cat > /root/site/kustomization.yaml <<YAML
resources: [../..$deploy/overlays/workers-only]
images: [{name: opencontrail-cni, newTag: $VERSION}]
configMapGenerator: [{name: opencontrail-cni, namespace: kube-system, behavior: merge, literals: [OPENCONTRAIL_MTU=1400]}]
YAML
kubectl apply --kustomize /root/site
rolled_out
kubectl exec a -- killall -INT ping
wait $!
# The last request may still have been on its way, so look for a gap rather than at the totals.
awk -F 'seq=' 'NF > 1 && $2 + 0 != replies++ { print "no reply to ping " replies - 1; exit 1 }' /tmp/ping.out
pod_pings a b
same "restarts of a and b" "$(restarts)" "0 0"

step "a new pod gets the new setting"
run_pods c
same "MTU of c" "$(kubectl exec c -- cat /sys/class/net/eth0/mtu)" 1400
pod_pings c a

step "delete the pods"
kubectl delete pod a b c --timeout 120s
await node_is_clean
no_sandbox_failed

step "the uninstall patch takes the plugin off the node"
daemonset patch --patch-file $deploy/uninstall-patch.yaml
rolled_out
same "our files" "$(find /etc/cni /opt/cni -name '*opencontrail*')" ""
await node_lacks_a_network

step "the workers-only overlay keeps off a master"
kubectl label node node node-role.kubernetes.io/control-plane=
daemonset wait --for 'jsonpath={.status.desiredNumberScheduled}=0' --timeout 120s
