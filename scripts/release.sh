#!/bin/bash
# make release VERSION=v1.2.3: write all that a release ships to dist/v1.2.3/, whole or not at all.
# The bytes depend only on the version, the commit and the release of Go.
set -euo pipefail
cd "$(dirname "$0")/.."
export LC_ALL=C
umask 022

refuse() {
  echo "make release: $*" >&2
  exit 2
}

# Git, Helm, registries, dpkg and rpm all take these, and sort them alike.
number='(0|[1-9][0-9]{0,8})'
[[ ${VERSION:-} =~ ^v$number\.$number\.$number(-(alpha|beta|rc)\.$number)?$ ]] ||
  refuse "VERSION is \"${VERSION:-}\"; give one of the form VERSION=v1.2.3, or v1.2.3-rc.1 (or -alpha.1, -beta.1)"

if [ ! -e .git ] || ! commit=$(git rev-parse --verify --quiet HEAD); then
  refuse "it builds a commit, so it needs a git checkout"
fi
changed=$(git status --porcelain --untracked-files=no)
[ -z "$changed" ] || refuse "it builds the last commit, so commit or stash these changes first:"$'\n'"$changed"
if tagged=$(git rev-parse --verify --quiet "refs/tags/$VERSION^{commit}") && [ "$tagged" != "$commit" ]; then
  refuse "$VERSION is already the tag of commit ${tagged:0:7}; check that out, or choose another version"
fi

dist=$PWD/dist
mkdir -p .cache
work=$(mktemp -d "$PWD/.cache/release.XXXXXX")
trap 'rm -rf "$work"' EXIT

# A copy of the commit leaves out untracked files. Without -buildvcs, it makes no difference
# whether the tag exists yet. The other settings overrule the builder's own.
mkdir "$work/source"
git -c core.autocrlf=false archive "$commit" | tar -x -C "$work/source"
SOURCE_DATE_EPOCH=$(git log -1 --no-show-signature --format=%ct "$commit")
export SOURCE_DATE_EPOCH GOFLAGS=-buildvcs=false GOWORK=off GOAMD64=v1 GOARM64=v8.0 GOFIPS140=off
unset GOOS GOARCH GOEXPERIMENT
cd "$work/source"

go build -C tools -o "$work/pack" ./pack
for arch in amd64 arm64; do
  GOOS=linux GOARCH=$arch make --silent build-node BIN="../$arch" VERSION="$VERSION"
done
"$work/pack" -version "$VERSION" -out ../out release ../amd64 ../arm64 > /dev/null
for platform in {darwin,linux}_{amd64,arm64}; do
  GOOS=${platform%_*} GOARCH=${platform#*_} make --silent build-kubectl BIN="../$platform" VERSION="$VERSION"
  "$work/pack" -version "$VERSION" -out ../out kubectl "../$platform" > /dev/null
done
cd ../out
sha256sum kubectl-opencontrail* opencontrail-cni* > SHA256SUMS

mkdir -p "$dist"
rm -rf "${dist:?}/$VERSION"
mv "$work/out" "$dist/$VERSION"
cd "$dist/.."
printf '%s\n' "dist/$VERSION"/*
echo "built $VERSION from commit ${commit:0:7} with $(go env GOVERSION)"
