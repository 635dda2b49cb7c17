# shellcheck shell=bash
. test/e2e/lib/busybox.sh

# kubelet has a socket to itself, so that a scenario can take the usual one from the plugin alone.
kubelets_docker=unix:///run/docker-kubelet.sock

start_docker() {
  start dockerd dockerd --host unix:///run/docker.sock --host $kubelets_docker --bridge none --iptables=false \
    --add-runtime e2e=/src/test/e2e/lib/runc-keep-oom-score.sh --default-runtime e2e
  await docker info
  busybox_archive | docker load --quiet
}
