# shellcheck shell=bash
# podman 5, which runs the plugin as a netavark driver. The node has no CNI config.
. test/e2e/lib/podman-5.sh
fixed_ip=10.20.0.77 fixed_mac=02:00:00:00:00:77

way_out() { podman exec "$1" ip route get 192.0.2.1 | awk '/ via / { print $3, $5 }'; }
name_servers="sed -n 's/^nameserver //p' /etc/resolv.conf"

step "install the package and create a network, as the guide does"
serve_contrail --network "$network=10.20.0.0/24" --network default-domain:demo:red=10.30.0.0/24,fd00:30::/64
set_up_podman
create -o network="$network" blue

step "what cannot work is refused by name"
refuses 'option "mtu"' create -o network="$network" -o mtu=big bad
refuses 'option "colour"' create -o network="$network" -o colour=blue bad
refuses 'no virtual-network named default-domain:demo:green' create -o network=default-domain:demo:green bad
refuses 'no security-group named default-domain:demo:web;' create -o network="$network" -o security-groups=web,ssh bad
for flag in --subnet=10.20.0.0/24 --internal --ipv6 --route=10.9.0.0/24,10.20.0.1 --interface-name=br0 --ipam-driver=dhcp; do
  refuses "takes no ${flag%=*}:" create -o network="$network" $flag bad
done
refuses 'limit of 65536 bytes' create -o network="$network" --label "note=$(printf %70000s x | tr ' ' x)" bad
refuses 'no option "colour"' once --network blue:colour=red true
objects_are 0

step "two containers reach each other"
run a --network blue
run b --network blue --ip $fixed_ip --mac-address $fixed_mac
pings a b
pings b a
ports_are 2

step "one has the address and the MAC that it asked for"
prints $fixed_ip address_of b
prints $fixed_mac podman inspect --format '{{.NetworkSettings.Networks.blue.MacAddress}}' b
podman exec b ip -o -4 address show eth0 | grep -F "inet $fixed_ip/24"
prints $fixed_mac podman exec b cat /sys/class/net/eth0/address

step "a third cannot take that address, and harms nobody by trying"
refuses $fixed_ip run c --network blue --ip $fixed_ip
pings a b

step "name servers are Contrail's, the network's, or with --disable-dns the container's"
prints 10.20.0.253 podman exec a sh -c "$name_servers"
create -o network="$network" --dns 10.20.0.53 named
prints 10.20.0.53 once --network named "$name_servers"
create -o network="$network" --disable-dns plain
prints 10.20.0.54 once --network plain --dns 10.20.0.54 "$name_servers"

step "a restart and a reload connect a container again"
podman restart b
prints $fixed_ip address_of b
before=$(address_of a)
podman network reload a
prints "$before" address_of a
pings a b

step "connect to a second network, and leave the first"
create -o network=default-domain:demo:red red
podman network connect red a
podman network connect --ip 10.30.0.77 --ip6 fd00:30::77 red b
prints 10.30.0.77 address_of b red
pings a b red
podman exec a ping -q -c 1 -W 10 fd00:30::77
prints "10.20.0.254 eth0" way_out a
podman network disconnect blue a
ports_are 3
pings a b red
prints "10.30.0.254 eth1" way_out a

step "the commands need no CNI config"
opencontrail doctor | tee /dev/stderr | grep -F "/netavark/opencontrail is version $VERSION"
opencontrail ports --json | satisfies '.ports | length == 3'

step "a pod's containers share its port"
podman pod create --network blue --infra-image "$busybox_image" --infra-command 'sleep 86400' group
run d --pod group
pings d b
ports_are 4
podman pod rm --force --time 0 group

step "the installer's driver comes before the package's only on request, and stays while it is needed"
opencontrail-installer verify --role podman
opencontrail-installer install --role podman --bin-dir /usr/local/libexec/netavark
opencontrail doctor | grep -F /usr/local/libexec/netavark/opencontrail
once --network blue "ping -q -c 1 -W 10 $fixed_ip"
refuses "podman's network blue uses it" opencontrail-installer uninstall --role podman

step "removing them empties Contrail"
podman rm --force a b c
node_is_clean
objects_are 0
podman network rm blue red named plain
opencontrail-installer uninstall --role podman
opencontrail-installer verify --role podman --absent
