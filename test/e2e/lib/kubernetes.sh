# shellcheck shell=bash
# A cluster on this node, but for its container runtime.
. test/e2e/lib/busybox.sh

export KUBECONFIG=/root/kubeconfig
kube_url=https://10.99.0.1:6443
kube_ca=/root/apiserver.crt
kube_token=/root/token
node_ip=10.99.0.1

write_credentials() {
  openssl ecparam -genkey -name prime256v1 -noout -out /root/apiserver.key
  openssl req -x509 -key /root/apiserver.key -subj /CN=e2e -addext subjectAltName=IP:10.99.0.1 -out $kube_ca
  openssl rand -hex 16 > $kube_token
  echo "$(< $kube_token),admin,admin,system:masters" > /root/tokens.csv
  jq -n --arg url $kube_url --arg ca $kube_ca --arg token "$(< $kube_token)" '{
    apiVersion: "v1", kind: "Config", "current-context": "e2e",
    clusters: [{name: "e2e", cluster: {server: $url, "certificate-authority": $ca}}],
    users: [{name: "e2e", user: {token: $token}}],
    contexts: [{name: "e2e", context: {cluster: "e2e", user: "e2e"}}]
  }' > $KUBECONFIG
}

# start_control_plane RELEASE
start_control_plane() {
  PATH=/src/.cache/e2e/kubernetes-$1/bin:$PATH
  write_credentials
  start etcd etcd --data-dir /var/lib/etcd
  # Real clusters allow privileged pods, so this must not be what keeps ours unprivileged.
  start kube-apiserver kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address 10.99.0.1 \
    --tls-cert-file $kube_ca --tls-private-key-file /root/apiserver.key --allow-privileged \
    --token-auth-file /root/tokens.csv --authorization-mode RBAC --service-cluster-ip-range 10.96.0.0/24 \
    --service-account-issuer $kube_url --service-account-key-file /root/apiserver.key \
    --service-account-signing-key-file /root/apiserver.key
  await kubectl get --raw /readyz
  start kube-controller-manager kube-controller-manager --kubeconfig $KUBECONFIG --leader-elect=false \
    --secure-port 0 --root-ca-file $kube_ca --service-account-private-key-file /root/apiserver.key
  start kube-scheduler kube-scheduler --kubeconfig $KUBECONFIG --leader-elect=false --secure-port 0
  await kubectl get serviceaccount default
  trap 'kubectl --request-timeout 10s get events,nodes,pods -A -o wide &> /var/log/cluster.log || true' EXIT
}

# start_kubelet FLAG...
start_kubelet() {
  rm /etc/cni/net.d/87-podman-bridge.conflist # it came with podman, and would make the node Ready
  cat > /root/kubelet.yaml <<'YAML'
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
failSwapOn: false
nodeStatusUpdateFrequency: 2s
YAML
  start kubelet kubelet --config /root/kubelet.yaml --kubeconfig $KUBECONFIG --node-ip $node_ip "$@"
  await kubectl get node "$(uname -n)"
}

node_readiness() { kubectl get node node -o 'jsonpath={.status.conditions[?(@.type=="Ready")]}'; }
node_is_ready() { node_readiness | satisfies '.status == "True"'; }
node_lacks_a_network() { node_readiness | satisfies '.status == "False" and (.message | test("NetworkPluginNotReady"))'; }

# run_pods NAME...
run_pods() {
  local name
  for name; do kubectl run "$name" --image "$busybox_image" --image-pull-policy Never; done
  kubectl wait --for condition=Ready --timeout 120s pod "$@"
}

# run_pods_on NODE NAME...
run_pods_on() {
  local name
  for name in "${@:2}"; do
    kubectl run "$name" --image "$busybox_image" --image-pull-policy Never \
      --overrides "{\"spec\": {\"nodeSelector\": {\"kubernetes.io/hostname\": \"$1\"}}}"
  done
  kubectl wait --for condition=Ready --timeout 120s pod "${@:2}"
}

# host_port_comes_and_goes: the runtime passes a pod's hostPort to the plugin. The simulator's
# vhost0 carries nothing, so this goes by the rules.
host_port_comes_and_goes() {
  ip link set vhost0 up
  ip route add 10.32.0.0/12 dev vhost0
  kubectl run published --image "$busybox_image" --image-pull-policy Never --override-type strategic \
    --overrides '{"spec": {"containers": [{"name": "published", "ports": [{"containerPort": 80, "hostPort": 8080}]}]}}'
  kubectl wait --for condition=Ready --timeout 120s pod published
  nat_rules "--dport 8080 -j DNAT --to-destination $(pod_ip published):80" | grep .
  nat_rules "-p tcp -m tcp --dport 8080 -j CNI-HOSTPORT-SETMARK" | grep -v -e ' -s '
  kubectl delete pod published --timeout 120s
  await prints "" nat_rules CNI-DN-
}

pod_ip() { kubectl get pod "$1" -o 'jsonpath={.status.podIP}'; }

# pod_pings FROM TO
pod_pings() {
  local address
  address=$(pod_ip "$2") && kubectl exec "$1" -- ping -q -c 1 -W 10 "$address"
}

# kubelet hides a failed ADD by trying again in a new sandbox, but it leaves an event.
# It also leaves one when it stops a container that it has just removed, which calls no plugin.
sandbox_failures() {
  kubectl get events -A -o json | jq -rn '
    def only_a_container: contains("No such container") and contains("KillContainerError") and (contains("KillPodSandbox") | not);
    input.items[] | select(.reason | IN("FailedCreatePodSandBox", "FailedKillPod")) | .message | select(only_a_container | not)'
}
no_sandbox_failed() { prints "" sandbox_failures; }
