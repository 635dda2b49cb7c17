#!/bin/bash
# make image [ARCH=arm64]: write dist/opencontrail-cni-image.tar, and make its tag the chart's default.
set -euo pipefail
: "${VERSION:?run this through make image}"
arch=${ARCH:-$(go env GOARCH)}
bin=.cache/build/$arch

go build -C tools -o ../.cache/pack ./pack
GOOS=linux GOARCH=$arch make --silent build-node BIN="$bin"
.cache/pack -version "$VERSION" -out dist image "$bin"
