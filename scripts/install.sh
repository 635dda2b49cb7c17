#!/bin/bash
# make install: the three binaries share a folder, because the installer copies from its own.
set -euo pipefail
prefix=${DESTDIR:-}${PREFIX:?run this through make install}

umask 022
mkdir -p "$prefix/bin" "$prefix/lib/opencontrail-cni"
install -m 0755 "${BIN:-bin}"/{opencontrail,opencontrail-installer,loopback} "$prefix/lib/opencontrail-cni/"
for name in opencontrail opencontrail-installer; do
  ln -sfn "../lib/opencontrail-cni/$name" "$prefix/bin/$name"
done
echo "installed opencontrail and opencontrail-installer in $prefix/bin"
