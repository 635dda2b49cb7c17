# shellcheck shell=bash
# Containers that are only a network namespace, attached by upstream's cnitool.
. test/e2e/lib/contrail.sh
export CNI_PATH=/opt/cni/bin

# cni VERB CONTAINER
cni() { cnitool "$1" opencontrail "/run/netns/$2"; }

# attach CONTAINER leaves the result in /tmp/CONTAINER.json.
attach() {
  ip netns add "$1"
  cni add "$1" | tee "/tmp/$1.json"
}

address_of() { jq -er '.ips[0].address | split("/")[0]' "/tmp/$1.json"; }

# inside CONTAINER APPLET ARGUMENT...
inside() { nsenter --net="/run/netns/$1" busybox "${@:2}"; }

# What an operator does next, whichever way opencontrail-installer came to be on PATH.
installed_plugin_attaches_containers() {
  step "attach two containers"
  start_contrail
  opencontrail-installer install --apiserver "$config_api" --network "$network"
  attach a
  attach b
  inside a ping -q -c 1 -W 10 "$(address_of b)"
  ports_are 2

  step "detach them"
  cni del a
  cni del b
  node_is_clean
  objects_are 0
}
