# shellcheck shell=bash
# podman 5's --publish.
. test/e2e/lib/podman-5.sh
. test/e2e/lib/monitor-unit.sh

# serve NAME FLAG...: a container that answers with its name on ports 80 and 81.
serve() {
  podman run --detach --name "$@" "$busybox_image" sh -c "echo $1 > /index.html; httpd -p 81 -h /; exec httpd -f -h /"
}
# podman listens on each published port, and never answers. So without a rule, wget would wait for good.
get() { timeout 10 busybox wget -qO- "http://127.0.0.1:$1/"; }
get_from_outside() { ip netns exec outside timeout 10 busybox wget -qO- "http://198.51.100.1:$1/"; }
no_rules_are_left() { prints "" sed -n /CNI-DN-/p <(iptables-save); }

step "install the package and create networks"
serve_contrail --link-local --network "$network=10.20.0.0/24" --network default-domain:demo:six=fd00:30::/64
set_up_podman
ip netns add outside
ip link add fabric up type veth peer name wire netns outside
ip address add 198.51.100.1/24 dev fabric
ip -n outside address add 198.51.100.2/24 dev wire
ip -n outside link set wire up
create -o network="$network" blue
create -o network=default-domain:demo:six six
opencontrail doctor | grep -F "/usr/lib/opencontrail-cni/portmap maps them with iptables"

step "a published port leads to its container, and no other port does"
run filler --network blue
serve web --network blue --publish 8080:80
await prints web get 8080
prints web get_from_outside 8080
refuses "Connection refused" get 80
refuses "Connection refused" get 81

step "it outlasts a restart and a reload"
podman restart --time 0 web
await prints web get 8080
podman network reload web
prints web get 8080

step "the monitor's service keeps it open when the agent restarts"
podman rm --force --time 0 filler # so web moves to the first link-local address
contrailsim agent restart
refuses "its host ports are closed" opencontrail ports
start_the_unit
await opencontrail ports
prints web get 8080

step "a range, and a port that podman picks"
serve both --network blue --publish 9080-9081:80-81 --publish 127.0.0.1::80
await prints both get 9080
prints both get 9081
prints both get "$(podman port both 80 | sed -n 's/^127.0.0.1://p')"

step "where it cannot work, it is refused by name"
refuses "host port 8090/tcp cannot be published: the container has no IPv4 address" once --network six --publish 8090:80 true

step "beside podman's own network it works, in whichever order netavark sets them up"
for _ in {1..8}; do
  serve two --network podman --network blue --publish 8090:80
  await prints two get 8090
  prints two get_from_outside 8090
  serve served --network podman --network six:interface_name=eth1 --publish 8091:80
  await prints served get 8091
  prints served get_from_outside 8091
  podman rm --force --time 0 two served
done

step "removing the containers closes the ports"
podman rm --force --time 0 web both
refuses "Connection refused" get 8080
no_rules_are_left
node_is_clean
objects_are 0

step "the installer's driver brings its own portmap"
opencontrail-installer install --role podman --bin-dir /usr/local/libexec/netavark
opencontrail doctor | grep -F "/usr/local/libexec/netavark/portmap maps them"
serve web --network blue --publish 8080:80
await prints web get 8080
