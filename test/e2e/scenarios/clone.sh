# shellcheck shell=bash
# Installed with "make install" from a clone of the last commit, the plugin attaches containers.
. test/e2e/lib/common.sh
. test/e2e/lib/cnitool.sh
export PATH=$PATH:/usr/local/go/bin GOPROXY=off # the modules come from this machine's cache

step "clone, and give it a release's tag"
git clone --quiet file:///src/.cache/e2e/repository.git /root/clone
VERSION=v9999.0.0
git -C /root/clone -c user.name=e2e -c user.email=e2e@test.invalid tag --annotate --message $VERSION $VERSION

step "make install with DESTDIR writes only there"
env -u VERSION make -C /root/clone install DESTDIR='/tmp/staged files' PREFIX=/usr
print_the_version '/tmp/staged files/usr/bin'
prints "kubectl-opencontrail $VERSION" '/tmp/staged files/usr/bin/kubectl-opencontrail' --version
prints "" find /usr -xdev -name '*opencontrail*'

step "make install, then drop the clone"
env -u VERSION make -C /root/clone install
rm -r /root/clone
print_the_version /usr/local/bin
prints "kubectl-opencontrail $VERSION" kubectl-opencontrail --version
/usr/local/libexec/netavark/opencontrail info | satisfies ".version == \"$VERSION\""

installed_plugin_attaches_containers
