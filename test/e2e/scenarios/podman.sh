# shellcheck shell=bash
# podman on its CNI backend, with no Kubernetes: the plugin makes each container's objects itself.
. test/e2e/lib/common.sh
. test/e2e/lib/busybox.sh
. test/e2e/lib/contrail.sh
. test/e2e/lib/names.sh
fixed_ip=10.20.0.77 fixed_mac=02:00:00:00:00:77

run() { podman run --detach --network blue --name "$@" "$busybox_image"; }
address_of() { podman inspect --format '{{.NetworkSettings.Networks.blue.IPAddress}}' "$1"; }
pings() { podman exec "$1" ping -q -c 1 -W 10 "$(address_of "$2")"; }

step "install, as the guide does"
start_contrail
busybox_archive | podman load --quiet
printf '[network]\nnetwork_backend = "cni"\n' > /etc/containers/containers.conf
install_deb
opencontrail-installer install --name blue --conf-name 20-blue.conflist --cni-version 1.0.0 \
  --apiserver "$config_api" --network "$network"

step "a second network earns no warning, and doctor checks it too"
second=(--name green --conf-name 30-green.conflist --cni-version 1.0.0 --apiserver "$config_api" --network "$network")
opencontrail-installer install "${second[@]}" &> /run/install.out
refuses "" grep "the runtime will use" /run/install.out
sed -i 's/:blue"/:gone"/' /etc/cni/net.d/30-green.conflist
refuses 'no container can start on the network "green"' opencontrail doctor
rm /etc/cni/net.d/30-green.conflist

step "two containers reach each other"
run a --cap-add NET_RAW
run b --cap-add NET_RAW --ip $fixed_ip --mac-address $fixed_mac
pings a b
pings b a
ports_are 2

step "one has the address and the MAC that it asked for"
prints $fixed_ip address_of b
podman exec b ip -o -4 address show eth0 | grep -F "inet $fixed_ip/24"
prints $fixed_mac podman exec b cat /sys/class/net/eth0/address

step "a third cannot take that address, and harms nobody by trying"
refuses $fixed_ip run c --ip $fixed_ip
pings a b

step "a restarted container is connected again"
podman restart b
prints $fixed_ip address_of b
pings a b

step "a published port leads to its container"
podman run --detach --network blue --name web --publish 8080:80 "$busybox_image" sh -c 'echo hello > /index.html; exec httpd -f -h /'
await prints hello timeout 10 busybox wget -qO- http://127.0.0.1:8080/
podman rm --force --time 0 web
prints "" sed -n /CNI-DN-/p <(iptables-save)

step "they have their names, and a virtual DNS's domain"
prints "a b" listed_names
prints "a b" display_names
make_green_network
opencontrail-installer install --name green --conf-name 30-green.conflist --cni-version 1.0.0 \
  --apiserver "$config_api" --network default-domain:demo:green
prints green.example podman run --rm --network green "$busybox_image" sh -c "$search_domains"

step "a network's file asks for a floating IP, which a restart keeps"
floating=$(contrailsim add-floating-ip web 203.0.113.7)
file=/etc/cni/net.d/30-green.conflist
asking=$(jq '.plugins[0].args.cni["floating-ip"] = "203.0.113.7"' $file)
echo "$asking" > $file
links() { contrailsim objects --json | jq --arg id "$floating" '.[] | select(.uuid == $id) | .refs | length'; }
podman run --detach --network green --network blue --name public "$busybox_image"
prints 1 links
podman restart --time 0 public
prints 1 links
podman rm --force --time 0 public
prints 0 links

step "uninstall waits for the containers"
refuses 'stop the containers "a", "b"' opencontrail-installer uninstall --conf-name 20-blue.conflist

step "removing them empties Contrail"
objects_are 6 # a VM, a VMI and an instance-ip for a and for b
podman rm --force a b c
node_is_clean
objects_are 0
