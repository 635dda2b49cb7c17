# shellcheck shell=bash
# Runs a package's tests on Debian's kernel in QEMU, with no root, no KVM and no link to this machine's
# network. Source it at the top of the checkout, call guest_prepare, add what the tests need to $tree,
# and call guest_run.
cache=.cache/guest
debian=$PWD/$cache/root
limit=1800 # seconds
second_size=()
second_pid=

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
  trap 'stop_second; rm -rf "$work"' EXIT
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

# guest_second PROCESSORS MEMORY: have guest_run boot the same tree twice, with two cables between the
# guests. The second has testbed.guest=2 on its command line, and is stopped when the first has ended.
guest_second() {
  second_size=("$1" "$2")
  guest_modules virtio_pci virtio_net
}

# cables GUEST: print QEMU's options for eth0 and eth1, one to a line. A cable is a pair of Unix sockets.
cables() {
  local cable folder=${work#"$PWD/"} # a socket's path must be short
  ((${#second_size[@]} > 0)) || return 0
  for cable in 0 1; do
    echo -netdev
    echo "dgram,id=eth$cable,local.type=unix,local.path=$folder/eth$cable.$1,remote.type=unix,remote.path=$folder/eth$cable.$((3 - $1))"
    echo -device
    # Without merged buffers, the card drops a frame that is too long for an MTU of 1500.
    echo "virtio-net-pci,netdev=eth$cable,mac=02:00:00:00:0$cable:0$1,mrg_rxbuf=off,romfile="
  done
}

stop_second() {
  [ -n "$second_pid" ] || return 0
  kill "$second_pid" 2>/dev/null || true # it may have ended already
  wait "$second_pid" || true
  second_pid=
}

pack_initramfs() {
  make --silent build-node BIN="$tree/bin"
  CGO_ENABLED=0 go test -c -trimpath -tags "$suite" -o "$tree/bin/guest.test" "./test/vm/$suite"
  printf '%s\n' -test.v "-test.timeout=$((limit - 60))s" "$@" >"$tree/args"
  (cd "$tree" && find . | "$debian/bin/busybox" cpio -o -H newc -R 0:0) >"$work/initramfs"
}

# boot GUEST PROCESSORS MEMORY: become the QEMU of guest 1 or 2, so call it in a subshell.
# QEMU is only unpacked, so it is told where its loader, libraries and firmware are.
boot() {
  local network libraries=$debian/usr/lib/x86_64-linux-gnu
  mapfile -t network < <(cables "$1")
  QEMU_MODULE_DIR=$libraries/qemu exec timeout --foreground --kill-after 10 "$limit" \
    "$debian/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2" --library-path "$debian/lib/x86_64-linux-gnu:$libraries" \
    "$debian/usr/bin/qemu-system-x86_64" -L "$debian/usr/share/qemu" -L "$debian/usr/share/seabios" \
    -nodefaults -no-user-config -display none -nic none "${network[@]}" -no-reboot -accel tcg -smp "$2" -m "$3" \
    -kernel "$debian/boot/vmlinuz-$release" -initrd "$work/initramfs" -append "console=ttyS0 panic=-1 testbed.guest=$1" \
    -serial "file:$work/console.$1" -serial stdio -serial "file:$work/status.$1" </dev/null
}

count() { grep -cE "$1" "$work/output.1" || true; }

# guest_run PROCESSORS MEMORY [TEST FLAG...]
guest_run() {
  local qemu=0 passed skipped summary
  pack_initramfs "${@:3}"
  if ((${#second_size[@]} > 0)); then
    boot 2 "${second_size[@]}" >"$work/output.2" 2>&1 &
    second_pid=$!
  fi
  boot 1 "$1" "$2" | tee "$work/output.1" || qemu=$?
  if [ -n "$second_pid" ] && ! kill -0 "$second_pid" 2>/dev/null; then
    tail -v -n 40 "$work/console.2" "$work/output.2" >&2 || true
    ((qemu == 124)) || fail "the second guest stopped before the first"
  fi
  stop_second
  if [ ! -s "$work/status.1" ]; then
    tail -v -n 40 "$work/console.1" >&2 || true
    ((qemu != 124)) || fail "the guest was still running after ${limit}s"
    fail "the guest stopped before the tests ended; QEMU's exit status was $qemu"
  fi

  passed=$(count '^--- PASS|^Benchmark\S+\s+[0-9]') skipped=$(count '^ *--- SKIP')
  summary="$passed passed, $(count '^--- FAIL') failed, $skipped skipped"
  if [ "$(cat "$work/status.1")" != 0 ] || ((passed == 0 || skipped > 0)); then
    fail "$summary"
  fi
  echo "test-$suite: $summary on Linux $release (${SECONDS}s)"
}
