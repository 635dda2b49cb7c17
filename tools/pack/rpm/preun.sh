#!/bin/sh
# $1 counts the versions that stay. The node's plugin, config and records are the installer's to remove.
unit=opencontrail-monitor.service
[ "$1" = 0 ] && command -v systemctl > /dev/null || exit 0

systemctl --no-reload disable $unit > /dev/null 2>&1
[ ! -d /run/systemd/system ] || systemctl stop $unit
exit 0
