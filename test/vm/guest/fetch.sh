#!/usr/bin/env bash
# fetch.sh DIR: unpack Debian's kernel, QEMU, BusyBox and nft into DIR/root, unless an earlier run has.
# Nothing is installed, so it needs no privilege and does not depend on what this machine has.
set -euo pipefail
mkdir -p "$1"
cache=$(realpath "$1")
root=$cache/root
apt=$cache/apt

programs=(qemu-system-x86 busybox-static nftables)
kernel=linux-image-cloud-amd64
wanted="${programs[*]} $kernel"
[ "$(cat "$root.fetched" 2>/dev/null)" != "$wanted" ] || exit 0

if [ "$(dpkg --print-architecture 2>/dev/null)" != amd64 ]; then
  echo "the tests in QEMU need Debian on amd64, to fetch $wanted" >&2
  exit 1
fi
echo "fetching $wanted"
rm -rf "$root" "$root.fetched" "$apt"
mkdir -p "$root" "$apt"/{lists,archives}/partial
echo '#clear APT::Update;' >"$apt/no-hooks.conf" # they would refresh this machine's own caches
touch "$apt/status"                              # so that apt takes nothing for installed
options=(-qq -c "$apt/no-hooks.conf" -o "Dir::State::status=$apt/status"
  -o "Dir::State::lists=$apt/lists" -o "Dir::State::extended_states=$apt/marks"
  -o "Dir::Cache=$apt" -o "Dir::Cache::archives=$apt/archives"
  -o "APT::Sandbox::User=$(id -un)" -o Acquire::Retries=3)

apt-get "${options[@]}" update
apt-get "${options[@]}" install --download-only --no-install-recommends "${programs[@]}"
# The kernel's name stands for its current build, whose own dependencies only serve to install it.
image=$(apt-cache "${options[@]}" depends "$kernel" | awk '$1 == "Depends:" { print $2 }')
cd "$apt/archives"
apt-get "${options[@]}" download "$image"
for deb in *.deb; do
  dpkg-deb -x "$deb" "$root"
done
rm -rf "$apt"
echo "$wanted" >"$root.fetched"
