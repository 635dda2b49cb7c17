#!/bin/bash
# make e2e, or run.sh [SCENARIO...]: run each scenario in a throwaway node of its own.
# The scenario NAME-RELEASE is scenarios/NAME.sh, against that release of the simulated Contrail.
set -euo pipefail
cd "$(dirname "$0")/../.."
cache=$PWD/.cache/e2e

known=(archives deb clone chain podman-3.2 podman-2008 dockershim-3.2 dockershim-4.1 containerd-2008)
(($#)) || set -- "${known[@]}"
for scenario; do
  [[ " ${known[*]} " == *" $scenario "* ]] || { echo "no scenario $scenario; there are: ${known[*]}" >&2; exit 2; }
done
((EUID == 0)) || { echo "make e2e needs root, to make the namespaces and cgroups of its nodes" >&2; exit 2; }

# One version for the whole run, even if a commit lands in the middle of it.
version=$(make --silent --eval "version: ; @echo \$(VERSION)" version)

build() {
  echo "building $version"
  make --silent image dist VERSION="$version" > /dev/null
  CGO_ENABLED=0 go build -trimpath -o "$cache/bin/" ./test/contrailsim/cmd/contrailsim \
    github.com/containernetworking/cni/cnitool \
    github.com/containernetworking/plugins/plugins/meta/{portmap,bandwidth,tuning}
  rm -rf "$cache/repository.git"
  git clone --quiet --bare --no-local . "$cache/repository.git"
}

run_scenario() {
  local name release
  IFS=- read -r name release <<< "$1"
  scripts/node.sh "$cache/root" --ro "$PWD" /src --rw "$logs" /var/log \
    --ro "$(go env GOROOT)" /usr/local/go --ro "$(go env GOMODCACHE)" /root/go/pkg/mod \
    --rw "$(go env GOCACHE)" /root/.cache/go-build \
    env --chdir /src VERSION="$version" RELEASE="${release:-2008}" bash "test/e2e/scenarios/$name.sh"
}

# The scenario's own output comes last, where the eye lands.
show_logs() {
  find "$logs" -type f -name '*.log' -size +0 ! -name etcd.log ! -name 'kube-*.log' -print0 |
    xargs -0 -r tail -v -n 15 | cut -c 1-400
  tail -v -n 40 "$logs/scenario.out"
  echo "the whole logs are in $logs"
}

test/e2e/fetch.sh "$cache"
build

passed=0 failed=0
for scenario; do
  logs=$cache/logs/$scenario
  rm -rf "$logs"
  mkdir -p "$logs"
  SECONDS=0
  if run_scenario "$scenario" < /dev/null &> "$logs/scenario.out"; then
    echo "ok   $scenario (${SECONDS}s)"
    passed=$((passed + 1))
  else
    show_logs
    echo "FAIL $scenario (${SECONDS}s)"
    failed=$((failed + 1))
  fi
done
echo "e2e: $passed passed, $failed failed"
((failed == 0))
