#!/bin/bash
# scenario.sh VERSION SCENARIO: run one scenario on what run.sh has built, and say how that went.
# The scenario NAME-RELEASE is scenarios/NAME.sh, against that release of the simulated Contrail.
set -euo pipefail
cd "$(dirname "$0")/../.."
version=$1 scenario=$2 cache=$PWD/.cache/e2e
logs=$cache/logs/$scenario
IFS=- read -r name release <<< "$scenario"

# The scenario's own output comes last, where the eye lands.
show_logs() {
  find "$logs" -type f -name '*.log' -size +0 ! -name etcd.log ! -name 'kube-*.log' -print0 |
    xargs -0 -r tail -v -n 15 | cut -c 1-400
  tail -v -n 40 "$logs/scenario.out"
  echo "the whole logs are in $logs"
}

rm -rf "$logs"
mkdir -p "$logs"
if scripts/node.sh "$cache/root" --ro "$PWD" /src --rw "$logs" /var/log \
  --ro "$(go env GOROOT)" /usr/local/go --ro "$(go env GOMODCACHE)" /root/go/pkg/mod \
  --copy "$(go env GOCACHE)" /root/.cache/go-build \
  env --chdir /src VERSION="$version" RELEASE="${release:-2008}" bash "test/e2e/scenarios/$name.sh" \
  < /dev/null &> "$logs/scenario.out"; then
  echo "ok   $scenario (${SECONDS}s)"
else
  printf '%s\nFAIL %s (%ds)\n' "$(show_logs)" "$scenario" $SECONDS
  exit 1
fi
