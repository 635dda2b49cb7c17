# shellcheck shell=bash
# Runs a package's tests on Debian's kernel in QEMU, with no network card, root or KVM. Source it at
# the top of the checkout, call guest_prepare, add what the tests need to $tree, and call guest_run.
cache=.cache/guest
debian=$PWD/$cache/root
limit=1800 # seconds

fail() {
  echo "test-$suite: FAIL: $* (${SECONDS}s)" >&2
  exit 1
}

# guest_prepare SUITE: the tests are in test/vm/SUITE, under the build tag SUITE.
# It sets $release to the kernel's, and $tree to the folder that becomes the guest's root.
guest_prepare() {
  suite=$1
  test/vm/guest/fetch.sh "$cache"
  release=$(ls "$debian/lib/modules")
  work=$(mktemp -d "$PWD/$cache/run.XXXXXX")
  trap 'rm -rf "$work"' EXIT
  tree=$work/tree
  mkdir -p "$tree"/{bin,"lib/modules/$release"}
  mkdir -p "$tree/src/test/testbed" # the test bed knows a checkout by that folder
  cp "$debian/bin/busybox" "$tree/bin/"
  cp test/vm/guest/init.sh "$tree/init"
}

# guest_modules NAME...: have the guest load these modules of its kernel, and those that they need.
guest_modules() {
  local name file needed
  for name in "$@"; do
    file=$(find "$debian/lib/modules" -name "$name.ko")
    [ -n "$file" ] || fail "Linux $release has no module $name"
    [ ! -e "$tree/lib/modules/$release/$name.ko" ] || continue
    cp "$file" "$tree/lib/modules/$release/"
    IFS=, read -ra needed <<<"$(module_field depends "$file")"
    guest_modules "${needed[@]}"
    echo "$name" >>"$tree/modules"
  done
}

# module_field NAME FILE: print a field of a kernel module, or nothing.
module_field() { tr '\0' '\n' <"$2" | LC_ALL=C sed -n "s/^$1=//p"; }

pack_initramfs() {
  make --silent build BIN="$tree/bin"
  CGO_ENABLED=0 go test -c -trimpath -tags "$suite" -o "$tree/bin/guest.test" "./test/vm/$suite"
  printf '%s\n' -test.v "-test.timeout=$((limit - 60))s" "$@" >"$tree/args"
  (cd "$tree" && find . | "$debian/bin/busybox" cpio -o -H newc -R 0:0) >"$work/initramfs"
}

# QEMU is only unpacked, so it is told where its loader, libraries and firmware are.
boot() {
  local libraries=$debian/usr/lib/x86_64-linux-gnu
  QEMU_MODULE_DIR=$libraries/qemu timeout --foreground --kill-after 10 "$limit" \
    "$debian/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2" --library-path "$debian/lib/x86_64-linux-gnu:$libraries" \
    "$debian/usr/bin/qemu-system-x86_64" -L "$debian/usr/share/qemu" -L "$debian/usr/share/seabios" \
    -nodefaults -no-user-config -display none -nic none -no-reboot -accel tcg -smp "$1" -m "$2" \
    -kernel "$debian/boot/vmlinuz-$release" -initrd "$work/initramfs" -append 'console=ttyS0 panic=-1 testbed.guest=1' \
    -serial "file:$work/console" -serial stdio -serial "file:$work/status" </dev/null
}

count() { grep -cE "$1" "$work/output" || true; }

# guest_run PROCESSORS MEMORY [TEST FLAG...]
guest_run() {
  local qemu=0 passed skipped summary
  pack_initramfs "${@:3}"
  boot "$1" "$2" | tee "$work/output" || qemu=$?
  if [ ! -s "$work/status" ]; then
    tail -v -n 40 "$work/console" >&2 || true
    ((qemu != 124)) || fail "the guest was still running after ${limit}s"
    fail "the guest stopped before the tests ended; QEMU's exit status was $qemu"
  fi

  passed=$(count '^--- PASS|^Benchmark\S+\s+[0-9]') skipped=$(count '^ *--- SKIP')
  summary="$passed passed, $(count '^--- FAIL') failed, $skipped skipped"
  if [ "$(cat "$work/status")" != 0 ] || ((passed == 0 || skipped > 0)); then
    fail "$summary"
  fi
  echo "test-$suite: $summary on Linux $release (${SECONDS}s)"
}
