# shellcheck shell=bash
# What the simulator leaves out, from other programs, so that kubectl opencontrail test can be seen
# to pass. None of it is Contrail's. On an l3 network every packet between pods goes through the
# gateway, so that is where they work.

# find_gateway picks the gateway's from the network namespaces that the simulator holds open.
find_gateway() {
  local file
  for file in "/proc/$(pgrep --ns $$ --nslist net --exact contrailsim)"/fd/*; do
    if [[ $(readlink "$file") == net:* ]] && nsenter --net="$file" ip link show gateway &> /dev/null; then
      gateway_netns=$file
      return
    fi
  done
  fail "the simulator has no gateway"
}

in_gateway() { nsenter --net="$gateway_netns" "$@"; }

# route_through_vhost0 POD_SUBNET joins the node to the pods' network.
route_through_vhost0() {
  find_gateway
  # Or the node's rules would see the frames on the simulator's bridge.
  [ ! -e /proc/sys/net/bridge ] || echo 0 > /proc/sys/net/bridge/bridge-nf-call-iptables
  ip link add to-gateway master vhost0 up type veth peer name to-node netns "$gateway_netns"
  ip address add 100.64.0.1/30 dev vhost0
  ip link set vhost0 up
  in_gateway ip address add 100.64.0.2/30 dev to-node
  in_gateway ip link set to-node up
  in_gateway ip link set lo up
  in_gateway ip route add default via 100.64.0.1
  ip route add "$1" via 100.64.0.2
  echo 1 > /proc/sys/net/ipv4/ip_forward
}

start_kube_proxy() {
  # The zeros keep it from setting what is the machine's.
  start kube-proxy in_gateway kube-proxy --kubeconfig "$KUBECONFIG" --oom-score-adj 0 \
    --conntrack-max-per-core 0 --conntrack-tcp-timeout-established 0 --conntrack-tcp-timeout-close-wait 0
}

start_coredns() {
  printf '.:53 {\n kubernetes site.test {\n kubeconfig %s e2e\n }\n}\n' "$KUBECONFIG" > /root/Corefile
  start coredns /src/.cache/e2e/coredns/bin/coredns -conf /root/Corefile
}

# policy_rules turns each NetworkPolicy's matchLabels and TCP ports into input for iptables-restore.
policy_rules() {
  kubectl get --all-namespaces networkpolicies,pods --output json | jq -r '
    .items as $all
    | def addresses($namespace): .matchLabels as $labels | $all[]
        | select(.kind == "Pod" and .metadata.namespace == $namespace and .metadata.labels + $labels == .metadata.labels)
        | .status.podIP // empty;
    "*filter", ":POLICY -", "-A POLICY -m conntrack --ctstate ESTABLISHED -j ACCEPT",
    ($all[] | select(.kind == "NetworkPolicy") | .metadata.namespace as $namespace | .spec
      | (.podSelector | addresses($namespace)) as $to
      | (.ingress[] | .ports[].port as $port | .from[].podSelector | addresses($namespace)
          | "-A POLICY -s \(.) -d \($to) -p tcp --dport \($port) -j ACCEPT"),
        "-A POLICY -d \($to) -j DROP"),
    "COMMIT"'
}

enforce_policies() {
  in_gateway iptables --new-chain POLICY
  in_gateway iptables --append FORWARD --jump POLICY
  while sleep 2; do policy_rules | in_gateway iptables-restore --noflush; done
}

# start_stand_ins needs a kubelet with this node's address as its --cluster-dns, and site.test as its --cluster-domain.
start_stand_ins() {
  route_through_vhost0 10.32.0.0/12
  start_kube_proxy
  start_coredns
  start policies enforce_policies
}
