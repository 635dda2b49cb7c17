# shellcheck shell=bash
# Kubernetes 1.34 with containerd: the life of a node under the kustomizations that we ship.
. test/e2e/lib/common.sh
. test/e2e/lib/containerd.sh
. test/e2e/lib/contrail.sh
. test/e2e/lib/daemonset.sh
. test/e2e/lib/kubernetes.sh
deploy=/src/installer/deploy
config=/etc/cni/net.d/11-opencontrail.conf

accepted() { kubectl create --dry-run=server --validate=strict "$@"; }

# apply_site RESOURCE YAML applies a site's own kustomization.
apply_site() {
  mkdir -p /root/site
  printf 'resources: [../..%s]\n%s\n' "$1" "$2" > /root/site/kustomization.yaml
  kubectl apply --kustomize /root/site
}

step "start a cluster, which has no network yet"
start_containerd /opt/cni/bin /etc/cni/net.d
start_control_plane 1.34
start_contrail_for_kubernetes 2s # later than the kubelet, so that ADD has to wait
tar -xzf /src/dist/opencontrail-cni_"$VERSION"_"$native_arch".tar.gz --strip-components 1 -C /tmp
flags=$(/tmp/opencontrail-installer render kubelet-flags --kubelet-version 1.34)
start_kubelet "$flags"
await node_lacks_a_network

step "the API server accepts every manifest"
for kustomization in "$deploy/base" "$deploy"/overlays/*; do accepted --kustomize "$kustomization"; done
for manager in kube-network-manager kube-manager; do
  /tmp/opencontrail-installer render $manager --manager-image test.invalid/$manager | accepted --filename -
done

step "the released DaemonSet runs two pods"
apply_site /src/.cache/e2e/released/installer/deploy/base 'images: [{name: opencontrail-cni, newTag: released}]'
await is_rolled_out
await node_is_ready
prints "opencontrail released" /opt/cni/bin/opencontrail --version
run_pods a b
pod_pings b a
ports_are 2

step "roll it to today's manifests and image, and another setting, while a pings b"
start_ping a b
apply_site $deploy/overlays/workers-only "
components: [../..$deploy/components/metrics]
images: [{name: opencontrail-cni, newTag: $VERSION}]
configMapGenerator: [{name: opencontrail-cni, namespace: kube-system, behavior: merge, literals: [OPENCONTRAIL_MTU=1400]}]"
await is_rolled_out
prints "opencontrail $VERSION" /opt/cni/bin/opencontrail --version
ping_lost_nothing a
nothing_restarted

step "the DaemonSet puts back what is deleted"
rm $config
await test -f $config

step "a new pod gets the new setting"
run_pods c
prints 1400 kubectl exec c -- cat /sys/class/net/eth0/mtu
pod_pings c a

step "a pod has a host port"
host_port_comes_and_goes

step "delete the pods"
kubectl delete pod a b c --timeout 120s
await node_is_clean
no_sandbox_failed

step "the uninstall patch takes the plugin off the node"
daemonset patch --patch-file $deploy/uninstall-patch.yaml
daemonset rollout status --timeout 120s
kubectl delete --kustomize /root/site --cascade=foreground
prints "" find /etc/cni /opt/cni -name '*opencontrail*'
await node_lacks_a_network

step "on a fresh node one apply installs, and the pod is ready once the agent has come up"
rm -r /var/lib/contrail/cni /var/log/contrail
chown -R 1999:1999 /var/lib/contrail # as the agent's package leaves it
contrailsim agent stop
kubectl apply --kustomize $deploy/base
await node_is_ready
await containers_are true false
refuses 503 probe_passes readinessProbe
probe_passes livenessProbe
contrailsim agent start
await is_rolled_out
nothing_restarted
in_the_pod opencontrail doctor

step "a master gets kube-manager in place of the plugin"
kubectl label node node node-role.kubernetes.io/control-plane=
apply_site $deploy/overlays/kube-manager-opensdn "
images: [{name: contrail-kube-manager, newName: ${busybox_image%:*}, newTag: '${busybox_image#*:}'}]
configMapGenerator: [{name: kube-manager, namespace: kube-system, behavior: merge, literals: [CONTROLLER_NODES=192.0.2.10]}]"
daemonset wait --for 'jsonpath={.status.desiredNumberScheduled}=0' --timeout 120s
kubectl --namespace kube-system rollout status daemonset/kube-manager --timeout 120s

step "a stand-in for its image finds its settings, and a token for the requests that the real one makes"
in_manager() { kubectl --namespace kube-system exec daemonset/kube-manager -- "$@"; }
prints 192.0.2.10 in_manager sh -c 'env | sed -n s/^CONTROLLER_NODES=//p'
in_manager touch /etc/contrail/contrail-kubernetes.conf
test ! -e /etc/contrail/contrail-kubernetes.conf
token=$(in_manager cat /var/run/secrets/kubernetes.io/serviceaccount/token)
as_manager() { kubectl --token "$token" "$@"; }
as_manager get --raw /openapi/v2 > /dev/null
# This cluster has no such kind, so only a request that is allowed gets as far as "not found".
refuses NotFound as_manager get --raw /apis/k8s.cni.cncf.io/v1/network-attachment-definitions
for resource in namespaces pods services endpoints {ingresses,networkpolicies}.networking.k8s.io; do
  for verb in get list watch; do as_manager auth can-i --quiet --all-namespaces $verb "$resource"; done
done
for resource in pods services; do as_manager auth can-i --quiet --all-namespaces patch $resource; done
as_manager auth can-i --quiet --all-namespaces patch ingresses.networking.k8s.io --subresource status
as_manager auth can-i --quiet --all-namespaces create customresourcedefinitions.apiextensions.k8s.io
refuses forbidden as_manager get secrets
