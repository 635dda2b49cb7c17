#!/bin/bash
# make e2e, or run.sh [SCENARIO...]: run each scenario in a throwaway node of its own.
# JOBS of them run at once, by default one for each processor.
set -euo pipefail
cd "$(dirname "$0")/../.."
cache=$PWD/.cache/e2e

# The slowest first, so that the last ones end together.
known=(cluster-2008 kubectl-2008 selftest-2008 containerd-2008 helm-2008 mistakes-2008 archives dockershim-4.1 dockershim-3.2 manifests clone netavark-2008 names-2008 floating-2008 publish-2008 podman-2008 podman-3.2 nomad-2008 deb chain helpers)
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
  make --silent build-kubectl BIN=.cache/e2e/bin VERSION="$version"
  CGO_ENABLED=0 go build -trimpath -o "$cache/bin/" ./test/contrailsim/cmd/contrailsim \
    github.com/containernetworking/cni/cnitool \
    github.com/containernetworking/plugins/plugins/meta/{bandwidth,tuning}
  CGO_ENABLED=0 go build -C test/integration/callers/multus -buildvcs=false -o "$cache/bin/" \
    gopkg.in/k8snetworkplumbingwg/multus-cni.v4/cmd/multus
  go test -C test/e2e/manifests -c -tags e2e -o "$cache/bin/manifests.test"
  rm -rf "$cache/repository.git"
  git clone --quiet --bare --no-local . "$cache/repository.git"
}

# A node's Go cache ends with it, so each run of archives would compile client-go for the other platforms again.
fill_cache_for_release() {
  local platform
  for platform in {darwin,linux}_{amd64,arm64}; do
    GOOS=${platform%_*} GOARCH=${platform#*_} make --silent build-kubectl BIN=".cache/build/$platform" VERSION="$version"
  done
}

# The released manifests and chart, and the released image as opencontrail-cni:released.
build_released() {
  local source
  source=$(scripts/released.sh)
  [ -f "$source/dist/opencontrail-cni-image.tar" ] || make --silent -C "$source" image VERSION=released > /dev/null
  ln -sfnr "$source" "$cache/released"
  source=$(scripts/released.sh 0de29f4) # the first release had no chart
  ln -sfnr "$source/installer/deploy" "$cache/released-deploy"
}

test/e2e/fetch.sh "$cache"
build
build_released
[[ " $* " != *" archives "* ]] || fill_cache_for_release

# Unlike background jobs, what xargs starts ends on Ctrl-C. The count below gives the exit status.
printf '%s\n' "$@" | xargs --max-procs "${JOBS:-$(nproc)}" -n 1 test/e2e/scenario.sh "$version" | tee "$cache/results" || true
passed=$(grep -cE '^ok   [^ ]+ \([0-9]+s\)$' "$cache/results" || true)
echo "e2e: $passed passed, $(($# - passed)) failed"
((passed == $#))
