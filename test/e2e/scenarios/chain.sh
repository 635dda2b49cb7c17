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
packets_shaped_on() { tc -json -statistics qdisc show dev "$1" | jq -e '.[] | select(.kind == "tbf") | .packets >= 20'; }
ifb_links() { ip -json link show type ifb | jq -r '.[].ifname // empty | select(startswith("bwp"))'; }
mappings() { iptables-save -t nat | grep -F -e "$1" || true; }

step "install a chain"
start_contrail
install_deb
opencontrail-installer install --apiserver "$config_api" --network "$network" \
  --cni-version 1.0.0 --chain portmap,bandwidth,tuning
cp /src/.cache/e2e/bin/{portmap,bandwidth,tuning} /opt/cni/bin/
jq '.plugins[-1] += {sysctl: {"net.core.somaxconn": "777"}, mtu: 1400}' $config > /tmp/tuned
mv /tmp/tuned $config

step "ADD"
CAP_ARGS=$capabilities attach a
attach b
inside b ping -q -c 1 -W 10 "$(address_of a)"

step "tuning changed the container"
same somaxconn "$(inside a cat /proc/sys/net/core/somaxconn)" 777
same MTU "$(ip -json -netns a link show eth0 | jq '.[0].mtu')" 1400

step "bandwidth found the host's end of the link"
host_link=$(jq -r '.interfaces[].name | select(startswith("tap"))' /tmp/a.json)
same "rate towards the container" "$(rate_on "$host_link")" $ingress_rate
same "rate from the container" "$(rate_on "$(ifb_links)")" $egress_rate
inside b ping -q -A -c 20 -W 10 "$(address_of a)"
packets_shaped_on "$host_link"
packets_shaped_on "$(ifb_links)"

step "portmap found the container's address"
mappings "--dport 8080 -j DNAT --to-destination $(address_of a):80" | grep .

step "CHECK"
CAP_ARGS=$capabilities cni check a
cni check b

step "DEL"
CAP_ARGS=$capabilities cni del a
cni del b
same "portmap's rules" "$(mappings CNI-DN-)" ""
same "bandwidth's links" "$(ifb_links)" ""
node_is_clean
objects_are 0
