#!/bin/sh
# The first install enables and starts the monitor, unless it is masked: without it nothing repairs
# a running container. An upgrade restarts a monitor that runs. $1 counts the installed versions.
unit=opencontrail-monitor.service
command -v systemctl > /dev/null || exit 0

action=try-restart
if [ "$1" = 1 ] && systemctl --no-reload enable $unit > /dev/null 2>&1; then
  action=start
fi
if [ -d /run/systemd/system ]; then
  systemctl daemon-reload
  systemctl $action $unit
fi
exit 0
