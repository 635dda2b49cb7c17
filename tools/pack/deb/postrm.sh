#!/bin/sh
# The node's plugin, config and records stay: removing those is the installer's job.
set -e

if [ "$1" = purge ] && command -v deb-systemd-helper > /dev/null; then
  deb-systemd-helper purge opencontrail-monitor.service > /dev/null || true
fi
if [ -z "${DPKG_ROOT:-}" ] && [ -d /run/systemd/system ]; then
  systemctl daemon-reload || true
fi
