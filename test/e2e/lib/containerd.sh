# shellcheck shell=bash
. test/e2e/lib/busybox.sh

# run_containerd BIN_DIR CONF_DIR
run_containerd() {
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
  containerd_pid=$!
  await ctr version
}

# restart_containerd BIN_DIR CONF_DIR: its containers keep running.
restart_containerd() {
  kill "$containerd_pid"
  wait "$containerd_pid"
  run_containerd "$@"
}

# start_containerd BIN_DIR CONF_DIR
start_containerd() {
  run_containerd "$@"
  import_images
}

# start_debians_containerd: with the config of its package, which has the plugins in /usr/lib/cni.
start_debians_containerd() {
  sed -i "/grpc.v1.cri\"]/a sandbox_image = \"$busybox_image\"\nrestrict_oom_score_adj = true" /etc/containerd/config.toml
  start containerd containerd
  await ctr version
  import_images
}

import_images() {
  busybox_archive | ctr --namespace k8s.io images import -
  ctr --namespace k8s.io images import /src/.cache/e2e/released/dist/opencontrail-cni-image.tar
  ctr --namespace k8s.io images import /src/dist/opencontrail-cni-image.tar # last, so that it is "latest"
}
