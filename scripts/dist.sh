#!/bin/bash
# make dist: write a tarball, a deb and an rpm for each architecture, and their checksums, to dist/.
set -euo pipefail
: "${VERSION:?run this through make dist}"

go build -C tools -o ../.cache/pack ./pack
rm -f dist/opencontrail-cni_* dist/SHA256SUMS
for arch in amd64 arm64; do
  bin=.cache/build/$arch
  GOOS=linux GOARCH=$arch make --silent build-node BIN="$bin"
  .cache/pack -version "$VERSION" -out dist packages "$bin"
done
cd dist
sha256sum opencontrail-cni_* > SHA256SUMS
echo dist/SHA256SUMS
