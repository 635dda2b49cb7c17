#!/bin/bash
# make install: the binaries share a folder, because the installer copies from its own.
set -euo pipefail
prefix=${DESTDIR:-}${PREFIX:?run this through make install}

umask 022
mkdir -p "$prefix/bin" "$prefix/lib/opencontrail-cni" "$prefix/lib/systemd/system"
install -m 0755 "${BIN:-bin}"/{opencontrail,opencontrail-installer,opencontrail-monitor,loopback,portmap} "$prefix/lib/opencontrail-cni/"
for name in opencontrail opencontrail-installer opencontrail-monitor; do
  ln -sfn "../lib/opencontrail-cni/$name" "$prefix/bin/$name"
done
mkdir -p "$prefix/libexec/netavark" # where podman 5 finds its drivers
ln -sfn ../../lib/opencontrail-cni/opencontrail "$prefix/libexec/netavark/opencontrail"

unit=$(< monitor/opencontrail-monitor.service)
program=$PREFIX/bin/opencontrail-monitor
[[ $program != *' '* ]] || program=\"$program\"
printf '%s\n' "${unit/\/usr\/bin\/opencontrail-monitor/"$program"}" > "$prefix/lib/systemd/system/opencontrail-monitor.service"

echo "installed opencontrail, opencontrail-installer and opencontrail-monitor in $prefix/bin"
echo "to have running pods repaired, run: systemctl enable --now $PREFIX/lib/systemd/system/opencontrail-monitor.service"
