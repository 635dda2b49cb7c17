# shellcheck shell=bash
# Installed from the deb, the plugin attaches containers.
. test/e2e/lib/common.sh
. test/e2e/lib/cnitool.sh

step "install the deb"
install_deb
print_the_version /usr/bin

installed_plugin_attaches_containers

step "remove the deb"
dpkg --purge opencontrail-cni
same "what the deb left" "$(find /usr -xdev -name 'opencontrail*')" ""
