# shellcheck shell=bash
# The simulated Contrail, in the release that the scenario's name gives.
config_api=127.0.0.1
network=default-domain:demo:blue

serve_contrail() {
  start contrailsim contrailsim serve --release "$RELEASE" --api $config_api:8082 "$@"
  await contrailsim ports
}

start_contrail() { serve_contrail --link-local --network $network=10.20.0.0/24; }

# start_contrail_for_kubernetes DELAY [FLAG...]: the manager watches the API server, and is that late with each pod.
start_contrail_for_kubernetes() {
  serve_contrail --kube-url "${kube_url:?}" --kube-ca-file "${kube_ca:?}" --kube-token-file "${kube_token:?}" --kube-delay "$@"
}

# listed WHAT COUNT COMMAND...: the command succeeds, and prints that many lines.
listed() {
  local output lines=()
  output=$("${@:3}") || return
  [ -z "$output" ] || mapfile -t lines <<< "$output"
  ((${#lines[@]} == $2)) && return
  printf '%s: got %d, want %d\n%s\n' "$1" "${#lines[@]}" "$2" "$output" >&2
  return 1
}

# ports_are COUNT: the agent, the kernel and the port files agree on it.
ports_are() {
  listed "the agent's ports" "$1" contrailsim ports &&
    listed "host links" "$1" find /sys/class/net -name 'tap*' &&
    listed "port files" "$1" find /var/lib/contrail/ports ! -type d
}

node_is_clean() {
  ports_are 0 && listed records 0 find /var/lib/contrail/cni -mindepth 2 ! -type d
}

# objects_are COUNT: of those that were made through the config API.
objects_are() { listed "config objects" "$1" contrailsim objects --creator client; }
