# shellcheck shell=bash
# podman 5's containers have their names, on networks that are made as the guide does.
# The simulator has no DNS server: test/vm/vrouter shows that the real agent registers a name.
. test/e2e/lib/podman-5.sh
. test/e2e/lib/names.sh

# registered CONTAINER: the display-name in each of its port files, which the agent reads at a restart.
registered() {
  local id
  id=$(podman inspect --format '{{.Id}}' "$1") &&
    jq -r --arg id "$id" 'select(."cni-owner" | contains($id)) | ."display-name"' /var/lib/contrail/ports/*-*
}

step "--subnet is refused, with the request that makes the network in Contrail"
start_contrail
set_up_podman
refuses 'takes no --subnet' create -o network=default-domain:demo:red --subnet 10.30.0.0/24 red
advice=$(create -o network=default-domain:demo:red --subnet 10.30.0.0/24 red 2>&1 || true)
echo "$advice"
post virtual-networks "${advice#*POST this to /virtual-networks of the config API: }"
create -o network=default-domain:demo:red red
once --network red 'ip -o -4 address show eth0' | grep -F 'inet 10.30.0.'

step "make a network with a subnet, as the guide does"
post virtual-networks '{"virtual-network": {
  "parent_type": "project", "fq_name": ["default-domain", "demo", "plain"],
  "network_ipam_refs": [{"to": ["default-domain", "default-project", "default-network-ipam"],
    "attr": {"ipam_subnets": [{"subnet": {"ip_prefix": "10.40.0.0", "ip_prefix_len": 24}}]}}]}}'
create -o network=default-domain:demo:plain plain
once --network plain 'ip -o -4 address show eth0' | grep -F 'inet 10.40.0.'
prints "" once --network plain "$search_domains"

step "and one with a virtual DNS"
make_green_network
create -o network=default-domain:demo:green green

step "a container has its name in Contrail, and the domain in resolv.conf"
run web --network green
run my_client --network green --network red
prints web registered web
prints $'my-client\nmy-client' registered my_client
prints green.example podman exec web sh -c "$search_domains"
prints green.example podman exec my_client sh -c "$search_domains"

step "the commands know it by name"
prints "my_client my_client web" listed_names
opencontrail doctor web | grep -F "eth0 has $(address_of web green)/24"
opencontrail trace my_client web:80 | grep -F 'from my_client to web:80 is clear'
opencontrail flows web | grep -E '^my_client:[0-9]+ +web:80 '

step "a new name counts from the next start"
podman rename web shop
prints web registered shop
podman restart --time 0 shop
prints shop registered shop
prints "my_client my_client shop" listed_names

step "a pod goes by its own name"
podman pod create --network green --infra-image "$busybox_image" --infra-command 'sleep 86400' group
run member --pod group 2> /run/pod.err
prints group registered "$(podman pod inspect --format '{{.InfraContainerID}}' group)"
prints green.example podman exec member sh -c "$search_domains"
refuses "" grep alias /run/pod.err
podman pod rm --force --time 0 group

step "the domain goes with Contrail's name server, unless the container has its own"
create -o network=default-domain:demo:green --dns 10.50.0.53 other-server
create -o network=default-domain:demo:green --disable-dns no-server
prints "" once --network other-server "$search_domains"
prints "" once --network no-server "$search_domains"
prints mine.example once --network green --dns-search mine.example "$search_domains"

step "an alias is said not to resolve"
once --network green --network-alias db true 2>&1 | grep -F 'the alias "db" will not resolve'
once --network green --hostname db true 2>&1 | grep -F 'the alias "db" will not resolve'

step "a name that is too long for DNS keeps no container from starting"
long=$(printf 'long%.0s' {1..100})
run "$long" --network green
prints "" registered "$long"
pings "$long" shop green

step "removing them empties Contrail"
podman rm --force --time 0 shop my_client "$long"
node_is_clean
objects_are 0
