#!/usr/bin/env bash
# race.sh [TEST FLAG...]: runs the race detector on the packages whose tests call the code in their
# own process. The installer's tests and the suites under test/ run binaries, which it cannot see into.
# The tests of kubectl opencontrail build their binary with it.
set -euo pipefail
cd "$(dirname "$0")/.."

module=$(go list -m)
list=$(go list ./... | grep -vE "^$module/(installer\$|test/)")
mapfile -t packages <<<"$list"
CGO_ENABLED=1 go test -race -count=1 -timeout 20m "$@" "${packages[@]}" ./test/contrailsim/... ./test/testbed
CGO_ENABLED=1 go test -C kubectl -race -trimpath -vet=off -count=1 -timeout 20m "$@" ./...
