#!/usr/bin/env bash
# Runs each fuzz target for FUZZTIME. The go command fuzzes only one at a time.
set -euo pipefail
cd "$(dirname "$0")/.."

grep -rHo --include='*_test.go' '^func Fuzz[A-Za-z]*' installer internal pkg plugins | while IFS=: read -r file declaration; do
  target=${declaration#func }
  echo "== $target"
  go test -run '^$' -fuzz "^$target\$" -fuzztime "${FUZZTIME:-20s}" "./$(dirname "$file")" | tail -n 20
done
