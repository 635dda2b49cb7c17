# shellcheck shell=bash
. test/e2e/lib/busybox.sh

start_containerd() {
  cat > /root/containerd.toml <<TOML
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "$busybox_image"
restrict_oom_score_adj = true # lowering it takes CAP_SYS_RESOURCE, which some sandboxes withhold
TOML
  start containerd containerd --config /root/containerd.toml
  await ctr version
  busybox_archive | ctr --namespace k8s.io images import -
}
