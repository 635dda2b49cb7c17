#!/bin/bash
# fetch.sh DIR: unpack a small Debian with every tool that the scenarios use into DIR/root, and
# releases of Kubernetes, CoreDNS, Helm, podman and Nomad beside it. Nothing is installed or started on this machine.
set -euo pipefail
mkdir -p "$1"
cache=$(realpath "$1")

debian=(
  base-files bash coreutils dash diffutils dpkg findutils grep gzip libc-bin mawk mount sed tar util-linux
  busybox-static git iproute2 iptables jq make nftables openssl procps rpm tini
  containerd docker.io podman prometheus runc
)
kubernetes_new=(kubernetes-server=1.34 kubernetes-node=1.34 kubernetes-client=1.34 etcd)
kubernetes_old=(kubernetes-server=1.23 kubernetes-node=1.23 kubernetes-client=1.23 etcd)

need() {
  command -v "$1" >/dev/null || { echo "make e2e needs $1 on PATH, to fetch $2" >&2; exit 1; }
}

# once FETCHER DIR PACKAGE...: fill DIR, unless an earlier run finished doing so with the same list.
once() {
  local fetcher=$1 dir=$cache/$2
  shift 2
  [ "$(cat "$dir.fetched" 2>/dev/null)" != "$*" ] || return 0
  echo "fetching $*"
  rm -rf "$dir" "$dir.fetched"
  "$fetcher" "$dir" "$@"
  echo "$*" > "$dir.fetched"
}

from_debian() {
  local root=$1 apt=$cache/apt options deb dir name
  shift
  need apt-get "Debian's packages"
  rm -rf "$apt"
  mkdir -p "$apt"/{lists,archives}/partial
  echo '#clear APT::Update;' > "$apt/no-hooks.conf" # they would refresh this machine's own caches
  touch "$apt/status"
  # With an empty status file apt fetches every dependency, whatever this machine has installed.
  options=(-qq -c "$apt/no-hooks.conf" -o "Dir::State::status=$apt/status"
    -o "Dir::State::lists=$apt/lists" -o "Dir::State::extended_states=$apt/marks"
    -o "Dir::Cache=$apt" -o "Dir::Cache::archives=$apt/archives"
    -o "APT::Sandbox::User=$(id -un)" -o Acquire::Retries=3)
  apt-get "${options[@]}" update
  apt-get "${options[@]}" install --download-only --no-install-recommends "$@"

  for dir in bin sbin lib lib64; do
    mkdir -p "$root/usr/$dir"
    ln -s "usr/$dir" "$root/$dir"
  done
  for deb in "$apt"/archives/*.deb; do
    dpkg-deb --fsys-tarfile "$deb" | tar -x --keep-directory-symlink -C "$root"
  done
  rm -rf "$apt"

  # The little that the packages' own set-up scripts would have done and that we depend on.
  echo 'root:x:0:0:root:/root:/bin/bash' > "$root/etc/passwd"
  echo 'root:x:0:' > "$root/etc/group"
  mkdir -p "$root"/{opt,usr/local}
  ln -s mawk "$root/usr/bin/awk"
  for name in ip{,6}tables{,-save,-restore}; do ln -s xtables-nft-multi "$root/usr/sbin/$name"; done
}

from_conda_forge() {
  local prefix=$1
  shift
  need micromamba "Kubernetes and other programs from conda-forge"
  micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$@"
}

once from_conda_forge kubernetes-1.34 "${kubernetes_new[@]}"
once from_conda_forge kubernetes-1.23 "${kubernetes_old[@]}"
once from_conda_forge kubernetes-1.15 kubernetes=1.15 # conda-forge has no 1.14
once from_conda_forge helm-3 kubernetes-helm=3
once from_conda_forge helm-4 kubernetes-helm=4
once from_conda_forge podman-5 podman=5.8 netavark=1.17
once from_conda_forge nomad nomad=1.11
once from_conda_forge coredns coredns=1.8
once from_conda_forge curl curl
once from_debian root "${debian[@]}"
