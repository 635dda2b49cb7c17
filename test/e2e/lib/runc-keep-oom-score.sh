#!/bin/bash
# runc, without kubelet's request for a lower OOM score. Lowering it takes CAP_SYS_RESOURCE, which
# some sandboxes withhold, and unlike containerd, dockerd has no setting to do without.
set -euo pipefail
arguments=("$@")
for i in "${!arguments[@]}"; do
  if [ "${arguments[i]}" = --bundle ]; then
    config=${arguments[i + 1]}/config.json
    edited=$(jq 'del(.process.oomScoreAdj)' "$config")
    echo "$edited" > "$config"
  fi
done
exec runc "$@"
