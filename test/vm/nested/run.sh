#!/usr/bin/env bash
# make test-nested, or run.sh [-test.run=PATTERN ...]: run this folder's tests on Debian's kernel in
# QEMU, since not every kernel has VLANs. It needs neither root nor KVM.
set -euo pipefail
cd "$(dirname "$0")/../../.."
# shellcheck source=../guest/guest.sh
source test/vm/guest/guest.sh

guest_prepare nested
guest_modules 8021q bridge macvlan veth
released=$(scripts/released.sh)
make --silent -C "$released" build BIN="$tree/released" VERSION=released
guest_run 1 1G "$@"
