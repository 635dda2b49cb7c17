#!/usr/bin/env bash
# make test-vrouter, or AGENT=FILE MODULE=FILE [PEER=FILE] run.sh [-test.run=PATTERN ...]: run this
# folder's tests against a real vRouter agent and kernel module, on two nodes in QEMU.
# With no arguments it runs every test, and then the benchmark.
set -euo pipefail

refuse() {
  echo "test-vrouter: $*; see test/vm/vrouter/doc.go" >&2
  exit 2
}

# input NAME WHAT: print the full path of the ELF file that the variable names.
input() {
  local path=${!1:-}
  [ -n "$path" ] || refuse "set $1 to the path of $2"
  if [ ! -f "$path" ] || [ ! -r "$path" ]; then refuse "$1=$path is not a file that can be read"; fi
  cmp -s -n 4 "$path" <(printf '\177ELF') || refuse "$1=$path is not $2: it is not an ELF file"
  realpath "$path"
}

# pack_program NAME FILE TARGET: copy a program into the guest, with the shared libraries that it needs.
pack_program() {
  local libraries missing library
  install -D "$2" "$tree/$3"
  libraries=$(ldd "$2" 2>/dev/null) || return 0 # it is static
  missing=$(awk '/not found/ { printf " %s", $1 }' <<<"$libraries")
  [ -z "$missing" ] || refuse "$1=$2 needs libraries that ldd does not find:$missing"
  while read -r library; do
    case $library in
      */ld-linux*) install -D "$library" "$tree/lib64/${library##*/}" ;;
      *) install -D "$library" "$tree/usr/lib/${library##*/}" ;;
    esac
  done < <(awk '$2 == "=>" { print $3 } $1 ~ /^\// { print $1 }' <<<"$libraries")
}

pack_module() {
  local built_for needed
  [ "$(module_field name "$module")" = vrouter ] || refuse "MODULE=$module is not the kernel module vrouter"
  read -r built_for _ <<<"$(module_field vermagic "$module")"
  [ "$built_for" = "$release" ] ||
    refuse "MODULE=$module was built for Linux $built_for, but the guest runs $release: build it against linux-headers-$release"
  IFS=, read -ra needed <<<"$(module_field depends "$module")"
  guest_modules "${needed[@]}"
  install -D "$module" "$tree/opt/vrouter/vrouter.ko"
}

# The installer brings portmap. The kernel cannot load a module on demand here,
# so all that bandwidth and portmap use are named.
pack_chained_plugins() {
  CGO_ENABLED=0 go build -trimpath -ldflags '-s -w' -o "$tree/opt/cni/bin/" \
    github.com/containernetworking/plugins/plugins/meta/{bandwidth,tuning}
  LD_LIBRARY_PATH=$debian/usr/lib/x86_64-linux-gnu pack_program nft "$debian/usr/sbin/nft" bin/nft
  guest_modules act_mirred cls_u32 ifb sch_ingress sch_tbf
  guest_modules nft_chain_nat nft_ct nft_fib_ipv4 nft_fib_ipv6 nft_masq nft_nat
}

agent=$(input AGENT "a contrail-vrouter-agent")
module=$(input MODULE "the agent's vrouter.ko")
peer=${PEER:+$(input PEER "the official CNI plugin")}

cd "$(dirname "$0")/../../.."
# shellcheck source=../guest/guest.sh
source test/vm/guest/guest.sh

guest_prepare vrouter
pack_module
[ -x "$agent" ] || refuse "AGENT=$agent is not executable"
pack_chained_plugins
[ -z "$peer" ] || pack_program PEER "$peer" opt/vrouter/peer
pack_program AGENT "$agent" opt/vrouter/contrail-vrouter-agent
install -D test/contrailsim/testdata/objects.jsonl "$tree/opt/vrouter/objects.jsonl"
guest_modules 8021q macvlan nft_objref tun veth
guest_second 1 2G
(($# > 0)) || set -- -test.bench=.
guest_run 2 3G -test.benchtime=30x "$@"
