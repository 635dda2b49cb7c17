#!/usr/bin/env bash
# make test-nested, or run.sh [-test.run=PATTERN ...]: run this folder's tests on Debian's kernel in
# QEMU, since not every kernel has VLANs. It needs neither root nor KVM.
set -euo pipefail
cd "$(dirname "$0")/../.."
cache=.cache/nested
debian=$PWD/$cache/root
limit=900 # seconds

pack_initramfs() {
  local tree=$work/tree modules=lib/modules/$release
  mkdir -p "$tree/$modules" "$tree/src/test/testbed" # the test bed knows a checkout by that folder
  make --silent build BIN="$tree/bin"
  CGO_ENABLED=0 go test -c -trimpath -tags nested -o "$tree/bin/" ./test/nested
  cp "$debian/bin/busybox" "$tree/bin/"
  cp test/nested/init.sh "$tree/init"
  cp "$debian/$modules"/kernel/{drivers/net/{macvlan,veth}.ko,net/{802/*.ko,8021q/8021q.ko,bridge/bridge.ko,llc/llc.ko}} "$tree/$modules"
  printf '%s\n' -test.v "-test.timeout=$((limit - 60))s" "$@" >"$tree/args"
  (cd "$tree" && find . | "$debian/bin/busybox" cpio -o -H newc -R 0:0) >"$work/initramfs"
}

# QEMU is only unpacked, so it is told where its loader, libraries and firmware are.
boot() {
  local libraries=$debian/usr/lib/x86_64-linux-gnu
  QEMU_MODULE_DIR=$libraries/qemu timeout --foreground --kill-after 10 "$limit" \
    "$debian/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2" --library-path "$debian/lib/x86_64-linux-gnu:$libraries" \
    "$debian/usr/bin/qemu-system-x86_64" -L "$debian/usr/share/qemu" -L "$debian/usr/share/seabios" \
    -nodefaults -no-user-config -display none -nic none -no-reboot -accel tcg -m 1G \
    -kernel "$debian/boot/vmlinuz-$release" -initrd "$work/initramfs" -append 'console=ttyS0 panic=-1' \
    -serial "file:$work/console" -serial stdio -serial "file:$work/status" </dev/null
}

fail() {
  echo "test-nested: FAIL: $* (${SECONDS}s)" >&2
  exit 1
}

test/nested/fetch.sh "$cache"
release=$(ls "$debian/lib/modules")
work=$(mktemp -d "$cache/run.XXXXXX")
trap 'rm -rf "$work"' EXIT
pack_initramfs "$@"

qemu=0
boot | tee "$work/output" || qemu=$?
if [ ! -s "$work/status" ]; then
  tail -v -n 40 "$work/console" >&2 || true
  ((qemu != 124)) || fail "the guest was still running after ${limit}s"
  fail "the guest stopped before the tests ended; QEMU's exit status was $qemu"
fi

count() { grep -cE "$1" "$work/output" || true; }
passed=$(count '^--- PASS') skipped=$(count '^ *--- SKIP')
summary="$passed passed, $(count '^--- FAIL') failed, $skipped skipped"
if [ "$(cat "$work/status")" != 0 ] || ((passed == 0 || skipped > 0)); then
  fail "$summary"
fi
echo "test-nested: $summary on Linux $release (${SECONDS}s)"
