# shellcheck shell=bash
# kubelet 1.23 with Docker and the classic 0.2.0 config. dockershim tells the plugin no pod UID.
. test/e2e/lib/common.sh
. test/e2e/lib/contrail.sh
. test/e2e/lib/docker.sh
. test/e2e/lib/kubernetes.sh

installer() {
  docker run --rm --network none --volume /opt/cni/bin:/opt/cni/bin --volume /etc/cni/net.d:/etc/cni/net.d \
    "opencontrail-cni:$VERSION" "$@"
}

step "start a cluster, which has no network yet"
start_docker
docker load --quiet --input /src/dist/opencontrail-cni-image.tar
start_control_plane 1.23
start_contrail_for_kubernetes 0s
flags=$(installer render kubelet-flags --kubelet-version 1.23 --runtime docker)
mapfile -t flags <<< "$flags"
start_kubelet "${flags[@]}" --docker-endpoint "$kubelets_docker" --pod-infra-container-image "$busybox_image"
await node_lacks_a_network

step "install from the image"
installer install --apiserver "$config_api"
prints 0.2.0 jq -r .cniVersion /etc/cni/net.d/11-opencontrail.conf
await node_is_ready

step "pods reach each other"
run_pods a b
pod_pings a b
pod_pings b a
ports_are 2
no_sandbox_failed

step "a pod has a host port"
host_port_comes_and_goes

step "delete the pods"
kubectl delete pod a b --timeout 120s
await node_is_clean
no_sandbox_failed

if [ "$RELEASE" = 4.1 ]; then
  step "the UID comes from Docker: a pod starts only while the plugin can reach its socket"
  blames_docker() { kubectl get events --field-selector reason=FailedCreatePodSandBox | grep /var/run/docker.sock; }
  mv /run/docker.sock /run/hidden.sock
  kubectl run c --image "$busybox_image" --image-pull-policy Never
  await blames_docker
  mv /run/hidden.sock /run/docker.sock
  kubectl wait --for condition=Ready --timeout 120s pod c
  kubectl delete pod c --timeout 120s
  await node_is_clean
fi
