# shellcheck shell=bash
. test/e2e/lib/busybox.sh

# start_containerd BIN_DIR CONF_DIR
start_containerd() {
  cat > /root/containerd.toml <<TOML
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "$busybox_image"
restrict_oom_score_adj = true # lowering it takes CAP_SYS_RESOURCE, which some sandboxes withhold
[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "$1"
conf_dir = "$2"
TOML
  start containerd containerd --config /root/containerd.toml
  await ctr version
  busybox_archive | ctr --namespace k8s.io images import -
  ctr --namespace k8s.io images import /src/.cache/e2e/released/dist/opencontrail-cni-image.tar
  ctr --namespace k8s.io images import /src/dist/opencontrail-cni-image.tar # last, so that it is "latest"
}
