#!/bin/sh
# As on any rpm system, the site's presets decide whether a new service is enabled, and nothing
# is started. An upgrade restarts a monitor that runs. $1 counts the installed versions.
unit=opencontrail-monitor.service
command -v systemctl > /dev/null || exit 0

if [ "$1" = 1 ]; then
  systemctl --no-reload preset $unit > /dev/null 2>&1
  echo "To have running pods repaired, run: systemctl enable --now opencontrail-monitor"
fi
if [ -d /run/systemd/system ]; then
  systemctl daemon-reload
  systemctl try-restart $unit
fi
exit 0
