#!/usr/bin/env bash
# Fails if a program that compiles against the released packages under pkg/ might not against today's.
set -euo pipefail
cd "$(dirname "$0")/.."

GOBIN=$PWD/.cache/bin go install golang.org/x/exp/cmd/apidiff@v0.0.0-20261211212107-2c960c75c82f
apidiff=$PWD/.cache/bin/apidiff

released=$(scripts/released.sh)
packages=$(go list -C "$released" ./pkg/...)
old=$(mktemp)
trap 'rm -f "$old"' EXIT

status=0
for package in ${packages:?the release has no packages under pkg/}; do
  (cd "$released" && "$apidiff" -w "$old" "$package")
  # apidiff exits with 0 whatever it finds.
  changes=$("$apidiff" -incompatible "$old" "$package")
  if [ -n "$changes" ]; then
    printf 'FAIL %s is not compatible with the release:\n%s\n' "$package" "$changes"
    status=1
  else
    echo "ok   $package"
  fi
done
exit $status
