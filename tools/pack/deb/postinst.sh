#!/bin/sh
# As on any Debian system, a new service is enabled and started. After an upgrade it is
# restarted, unless the administrator has disabled and stopped it, or masked it.
set -e
unit=opencontrail-monitor.service

case $1 in configure | abort-upgrade | abort-deconfigure | abort-remove) ;; *) exit 0 ;; esac
command -v deb-systemd-helper > /dev/null || exit 0

if deb-systemd-helper --quiet was-enabled $unit; then # true for a new unit too
  deb-systemd-helper enable $unit > /dev/null || true
else
  deb-systemd-helper update-state $unit > /dev/null || true
fi
if [ -z "${DPKG_ROOT:-}" ] && [ -d /run/systemd/system ]; then
  systemctl daemon-reload || true
  deb-systemd-invoke restart $unit > /dev/null || true
fi
