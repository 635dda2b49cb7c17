# shellcheck shell=bash
# Floating IPs with podman 5, whose user in Contrail is an ordinary member of its project.
. test/e2e/lib/podman-5.sh
credentials=/etc/contrail-credentials.json
asking=blue:floating-ip=203.0.113.7

ports_of() { contrailsim objects --json | jq -r --arg id "$1" '.[] | select(.uuid == $id) | .refs // [] | join(" ")'; }
only_port() { contrailsim ports --json | jq -er 'map(select(.deleting | not)) | select(length == 1)[0].vmi'; }
reaches_gateway() { podman exec "$1" ping -q -c 1 -W 10 10.20.0.254; }

step "create a network, with the rights that the manual lists"
serve_contrail --network "$network=10.20.0.0/24" --keystone-user cni --keystone-password secret --keystone-project demo \
  --keystone-rules virtual-network=R,network-ipam=R,virtual-machine-interface=CRD,instance-ip=CRD,virtual-machine=CRD,ref-update=C,floating-ip=R
set_up_podman
install -m 600 /dev/stdin $credentials << EOT
{"auth-url": "http://$config_api:5000/v3", "username": "cni", "password": "secret", "project": "demo"}
EOT
create -o network="$network" -o apiserver.credentials-file=$credentials -o apiserver.tls=false blue
ours=$(contrailsim add-floating-ip web 203.0.113.7 --owner demo)
admins=$(contrailsim add-floating-ip admins 203.0.113.8)

step "one that does not exist, or is an admin's, is refused by name"
refuses 'no floating IP 203.0.113.9 ' once --network blue:floating-ip=203.0.113.9 true
refuses 'no floating IP 203.0.113.8 ' once --network blue:floating-ip=203.0.113.8 true
objects_are 0

step "a container has its floating IP at each start"
run web --network $asking
port=$(only_port)
prints "$port" ports_of "$ours"
podman restart --time 0 web
prints "$port" ports_of "$ours"
podman network reload web
prints "$port" ports_of "$ours"
podman stop --time 0 web
prints "" ports_of "$ours"
podman start web
prints "$port" ports_of "$ours"

step "another cannot take it from a running container"
refuses "in use by port $port" once --network $asking true
prints "$port" ports_of "$ours"
reaches_gateway web
podman rm --force --time 0 web

step "its full name works too, beside a fixed address"
run named --network blue:ip=10.20.0.77,floating-ip=default-domain:admin:public:pool:web
prints 10.20.0.77 address_of named
prints "$(only_port)" ports_of "$ours"
podman rm --force --time 0 named
objects_are 0

step "a container restarts with an admin's floating IP, and keeps it and its address"
run first --network blue
run held --network blue
podman rm --force --time 0 first # Contrail would give out this one's address next
port=$(only_port) address=$(address_of held)
contrailsim ref link "$admins" "$port"
for _ in 1 2 3; do
  podman restart --time 0 held
  prints "$port" ports_of "$admins"
  prints "$address" address_of held
  prints "Nothing to remove." opencontrail gc
  reaches_gateway held
done

step "while it is stopped, no other container gets its address, and nothing fails"
podman stop --time 0 held
refuses "port $port of the stopped or removed container \"held\" keeps $address" once --network blue --ip "$address" true
for command in gc doctor; do
  opencontrail $command | grep -F "if the container is only stopped, do nothing"
done
podman start held
prints "$address" address_of held

step "once it is removed, gc and doctor say what the admin has to do"
podman rm --force --time 0 held
for command in gc doctor; do
  opencontrail $command | grep "cannot unlink .*floating-ip .*from virtual-machine-interface $port"
  opencontrail $command | grep -F "have an admin of Contrail unlink that floating-ip"
done
contrailsim ref unlink "$admins" "$port"
opencontrail gc
node_is_clean
objects_are 0
