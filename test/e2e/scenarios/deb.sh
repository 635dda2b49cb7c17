# shellcheck shell=bash
# Installed from the deb, the plugin attaches containers, and the monitor's service repairs them.
. test/e2e/lib/common.sh
. test/e2e/lib/cnitool.sh
. test/e2e/lib/monitor-unit.sh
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

# The state folder is as Contrail's packages leave it.
monitor_repairs_a_port_file() {
  attach c
  chown -R 999:999 /var/lib/contrail
  find /var/lib/contrail/ports -type f -delete
  start_the_unit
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
