# shellcheck shell=bash
# Upstream's portmap, bandwidth and tuning run after the plugin, and each finds what it needs.
. test/e2e/lib/common.sh
. test/e2e/lib/cnitool.sh
config=/etc/cni/net.d/11-opencontrail.conflist

ingress_rate=8000000 egress_rate=16000000 burst=400000 # in bits
capabilities=$(jq -n --argjson in $ingress_rate --argjson out $egress_rate --argjson burst $burst '{
  portMappings: [{hostPort: 8080, containerPort: 80, protocol: "tcp"}],
  bandwidth: {ingressRate: $in, ingressBurst: $burst, egressRate: $out, egressBurst: $burst}
}')

rate_on() { tc -json qdisc show dev "$1" | jq '.[] | select(.kind == "tbf") | .options.rate * 8'; }
packets_shaped_on() { tc -json -statistics qdisc show dev "$1" | satisfies 'any(.kind == "tbf" and .packets >= 20)'; }
ifb_links() { ip -json link show type ifb | jq -r '.[].ifname // empty | select(startswith("bwp"))'; }
mtu_of() { ip -json -netns "$1" link show eth0 | jq '.[0].mtu'; }

step "install a chain"
start_contrail
install_deb
install -D -t /opt/cni/bin /src/.cache/e2e/bin/{bandwidth,tuning}
opencontrail-installer install --apiserver "$config_api" --network "$network" \
  --cni-version 1.0.0 --chain portmap,bandwidth,tuning
jq '.plugins[-1] += {sysctl: {"net.core.somaxconn": "777"}, mtu: 1400}' $config > /tmp/tuned
mv /tmp/tuned $config

step "ADD"
CAP_ARGS=$capabilities attach a
attach b
inside b ping -q -c 1 -W 10 "$(address_of a)"

step "tuning changed the container"
prints 777 inside a cat /proc/sys/net/core/somaxconn
prints 1400 mtu_of a

step "bandwidth found the host's end of the link"
host_link=$(jq -r '.interfaces[].name | select(startswith("tap"))' /tmp/a.json)
ifb_link=$(ifb_links)
prints $ingress_rate rate_on "$host_link"
prints $egress_rate rate_on "$ifb_link"
inside b ping -q -A -c 20 -W 10 "$(address_of a)"
packets_shaped_on "$host_link"
packets_shaped_on "$ifb_link"

step "portmap found the container's address"
nat_rules "--dport 8080 -j DNAT --to-destination $(address_of a):80" | grep .

step "CHECK"
CAP_ARGS=$capabilities cni check a
cni check b

step "DEL"
CAP_ARGS=$capabilities cni del a
cni del b
prints "" nat_rules CNI-DN-
prints "" ifb_links
node_is_clean
objects_are 0
