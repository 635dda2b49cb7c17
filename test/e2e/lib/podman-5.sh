# shellcheck shell=bash
# podman 5, with the plugin as a netavark driver.
. test/e2e/lib/common.sh
. test/e2e/lib/busybox.sh
. test/e2e/lib/contrail.sh
podman_dir=/src/.cache/e2e/podman-5
export PATH=$podman_dir/bin:$PATH PODMAN_IGNORE_CGROUPSV1_WARNING=1
export CONTAINERS_CONF=/etc/containers/containers.conf # alone: conda-forge's own names folders outside the node

create() { podman network create -d opencontrail -o apiserver.address="$config_api" "$@"; }
run() { podman run --detach --cap-add NET_RAW --name "$@" "$busybox_image"; }
once() { podman run --rm --cap-add NET_RAW "${@:1:$#-1}" "$busybox_image" sh -c "${*: -1}"; } # FLAG... SCRIPT
address_of() { podman inspect --format "{{.NetworkSettings.Networks.${2:-blue}.IPAddress}}" "$1"; }
pings() { podman exec "$1" ping -q -c 1 -W 10 "$(address_of "${@:2}")"; }

set_up_podman() {
  printf '[engine]\nhelper_binaries_dir = ["%s/lib/podman"]\n' $podman_dir > $CONTAINERS_CONF # where netavark is
  busybox_archive | podman load --quiet
  podman info --format 'podman {{.Version.Version}}, {{.Host.NetworkBackendInfo.Version}}' | grep '^podman 5\..*, netavark '
  install_deb
}
