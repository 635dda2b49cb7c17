#!/usr/bin/env bash
# Attaches two containers to a simulated Contrail, in throwaway namespaces.
# "make demo" builds the binaries first. Arguments go to test/testbed/demo: try -h.
set -euo pipefail
cd "$(dirname "$0")/.."

exec go run ./test/testbed/demo -bin "${BIN:-bin}" "$@"
