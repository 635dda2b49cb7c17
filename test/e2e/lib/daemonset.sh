# shellcheck shell=bash
# Our DaemonSet in a running cluster, and the pings that its rollouts must not disturb.

daemonset() { kubectl --namespace kube-system "$@" daemonset/opencontrail-cni; }

# is_rolled_out_on COUNT: unlike "rollout status", this does not sit out minReadySeconds.
is_rolled_out_on() {
  daemonset get -o json | satisfies ".status.observedGeneration == .metadata.generation and
    all(.status | .desiredNumberScheduled, .updatedNumberScheduled, .numberReady; . == $1)"
}
is_rolled_out() { is_rolled_out_on 1; }

our_pod() { kubectl --namespace kube-system get pods --selector app.kubernetes.io/name=opencontrail-cni -o json | jq -en 'input.items[0]'; }

# containers_are INSTALLER MONITOR: both run, and are ready or not, as true or false.
containers_are() {
  our_pod | satisfies "[.status.containerStatuses[] | select(.state.running) | .ready] == [$1, $2]"
}

# probe_passes PROBE asks as the kubelet does, which takes a minute to act on a wrong liveness probe.
probe_passes() {
  local url
  url=$(our_pod | jq -er --arg probe "$1" '.status.podIP as $ip | .spec.containers[1][$probe].httpGet |
    "http://\(.host // $ip):\(.port)\(.path)"') && busybox wget -q -O - "$url"
}

nothing_restarted() { kubectl get pods -A -o 'jsonpath={..restartCount}' | grep -x '[0 ]\+'; }

# in_the_pod COMMAND...: as the docs have an operator type it, with no container named.
in_the_pod() { kubectl --namespace kube-system exec daemonset/opencontrail-cni -- "$@"; }

# logged PATTERN: in the log of the container that kubectl picks.
logged() { daemonset logs | grep "$1"; }

# start_ping FROM TO leaves the output in /tmp/FROM.ping.
start_ping() {
  local address
  address=$(pod_ip "$2")
  kubectl exec "$1" -- ping -i 0.2 "$address" > "/tmp/$1.ping" &
  await grep seq= "/tmp/$1.ping"
}

replies() { grep -c seq= "/tmp/$1.ping"; }
has_more_replies() { (($(replies "$1") > $2)); }

# ping_goes_on FROM: it gets several more replies.
ping_goes_on() {
  local before
  before=$(replies "$1")
  await has_more_replies "$1" $((before + 3))
}

# The last request may still be on its way, so this looks for a gap rather than at the totals.
has_no_gap() {
  awk -F 'seq=' 'NF > 1 && $2 + 0 != replies++ { print "no reply to ping " replies - 1; exit 1 } END { if (!replies) exit 1 }'
}

# ping_lost_nothing FROM
ping_lost_nothing() {
  ping_goes_on "$1"
  has_no_gap < "/tmp/$1.ping"
}
