# shellcheck shell=bash
# The monitor's systemd unit, on a node that has no systemd.
unit=opencontrail-monitor.service

setting() { sed -n "s/^$1=//p" /usr/lib/systemd/system/$unit; }

# with_the_units_mounts COMMAND...: as systemd 219 sets them up for each of a unit's commands.
# It knows only these two directives, and passes over a folder that does not exist.
# shellcheck disable=SC2016 # the inner shell expands them
with_the_units_mounts() {
  READ_ONLY=$(setting ReadOnlyDirectories) WRITABLE=$(setting ReadWriteDirectories) unshare --mount bash -ec '
    for dir in $READ_ONLY; do
      for point in $(findmnt --submounts --list --noheadings --output TARGET "$dir"); do mount -o remount,bind,ro "$point"; done
    done
    for dir in $WRITABLE; do
      dir=${dir#-}
      [ -d "$dir" ] || continue
      mount --bind "$dir" "$dir"
      mount -o remount,bind,rw "$dir"
    done
    exec "$@"' bash "$@"
}

# start_the_unit runs its command with its mounts and its capabilities.
start_the_unit() {
  local capabilities command
  capabilities=$(setting CapabilityBoundingSet | sed 's/ *CAP_/,+/g')
  command=$(setting ExecStart)
  start monitor with_the_units_mounts setpriv --no-new-privs --bounding-set "-all${capabilities,,}" \
    env OPTIONS='--interval 1s' sh -c "exec $command"
}
