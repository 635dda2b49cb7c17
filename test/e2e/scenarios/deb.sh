# shellcheck shell=bash
# Installed from the deb, the plugin attaches containers, and the monitor's service repairs them.
. test/e2e/lib/common.sh
. test/e2e/lib/cnitool.sh
unit=opencontrail-monitor.service
enabled=/etc/systemd/system/multi-user.target.wants/$unit

# The node has no systemd. Debian's own helpers run, and this notes what they would have it do.
[ ! -e /usr/bin/systemctl ] || fail "this node has a real systemctl, which the stand-in must not replace"
mkdir -p /run/systemd/system
cat > /usr/bin/systemctl <<EOF
#!/bin/bash
case " \$* " in
  *" is-enabled "*) if [ -L $enabled ]; then echo enabled; else echo disabled; exit 1; fi ;;
  *" is-active "*) exit 3 ;;
  *" preset "*) mkdir -p ${enabled%/*} && ln -s /usr/lib/systemd/system/$unit $enabled ;;
  *) grep -owE 'daemon-reload|restart|start|stop' <<< "\$*" >> /run/asked ;;
esac
EOF
chmod +x /usr/bin/systemctl

# asked prints what systemd was asked since the last time.
asked() { xargs < /run/asked && : > /run/asked; }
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

# 219 takes no prefix but "-" and "@", so a command with any other is not found here either.
run_the_units_first_commands() {
  local command
  prints yes setting PermissionsStartOnly # they keep their capabilities
  while read -ra command; do with_the_units_mounts "${command[@]}"; done < <(setting ExecStartPre | sed 's/^-//')
}

unit_makes_its_folders_and_can_write_no_others() {
  local dir
  rm -rf /var/lib/contrail /run/opencontrail-cni
  run_the_units_first_commands
  for dir in /var/lib/contrail /run/opencontrail-cni; do with_the_units_mounts touch $dir; done
  for dir in /etc /opt /run /usr/bin /var/lib; do refuses "Read-only file system" with_the_units_mounts touch $dir; done
}

# The unit's command with the unit's mounts and capabilities, in a state folder as Contrail's packages leave it.
monitor_repairs_a_port_file() {
  local capabilities command
  attach c
  chown -R 999:999 /var/lib/contrail
  find /var/lib/contrail/ports -type f -delete
  capabilities=$(setting CapabilityBoundingSet | sed 's/ *CAP_/,+/g')
  command=$(setting ExecStart)
  start monitor with_the_units_mounts setpriv --no-new-privs --bounding-set "-all${capabilities,,}" \
    env OPTIONS='--interval 1s' sh -c "exec $command"
  await ports_are 1
  await prints ok busybox wget -qO- http://127.0.0.1:9746/readyz
  pkill --parent $!
  cni del c
}

step "installing the deb enables and starts the monitor"
install_deb
print_the_version /usr/bin
prints /usr/lib/systemd/system/$unit realpath $enabled
prints "daemon-reload restart" asked

step "its unit confines it with what systemd 219 knows"
unit_makes_its_folders_and_can_write_no_others

installed_plugin_attaches_containers

step "the monitor repairs a lost port file"
monitor_repairs_a_port_file

step "an upgrade restarts it"
install_deb
prints "daemon-reload daemon-reload restart" asked

step "but not if it has been disabled"
rm $enabled
install_deb
prints "daemon-reload daemon-reload" asked
[ ! -L $enabled ]
ln -s /usr/lib/systemd/system/$unit $enabled

step "removing the deb stops it, and leaves the node its plugin"
dpkg --remove opencontrail-cni
prints "stop daemon-reload" asked
attach d
cni del d

step "purging leaves nothing of the package"
dpkg --purge opencontrail-cni
prints "" find /usr /etc/systemd /var/lib/systemd -xdev -name 'opencontrail*'
