#!/usr/bin/env bash
# Runs gofmt, go vet and golangci-lint on every Go module, and shellcheck on every script.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD

for tool in golangci-lint shellcheck; do
  command -v "$tool" >/dev/null || { echo "make lint needs $tool on PATH; .ci/run shows how to install it" >&2; exit 1; }
done

sources() { find . \( -name .git -o -name .cache -o -name dist \) -prune -o -type f -name "$1" -print; }

mapfile -t files < <(sources '*.go')
unformatted=$(gofmt -l "${files[@]}")
[ -z "$unformatted" ] || { printf 'gofmt would change:\n%s\n' "$unformatted" >&2; exit 1; }

for module in $(sources go.mod); do
  cd "$root/$(dirname "$module")"
  go mod tidy -diff
  [ -n "$(sources '*.go')" ] || continue
  settings=()
  # Those of make build, so that client-go is not compiled a second time.
  [ "$module" != ./kubectl/go.mod ] || settings=(CGO_ENABLED=0 "GOFLAGS=$(go env GOFLAGS) -trimpath")
  env "${settings[@]}" go vet -tags e2e,nested,vrouter ./...
  env "${settings[@]}" golangci-lint run --config "$root/.golangci.yml" ./...
done

cd "$root"
mapfile -t scripts < <(sources '*.sh')
shellcheck --external-sources --source-path=SCRIPTDIR .ci/run "${scripts[@]}"
