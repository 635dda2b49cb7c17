#!/bin/busybox sh
# shellcheck shell=dash
# The guest's first and only task: run the tests with the arguments in /args, and power off.
# Their output goes to the second serial port, apart from the kernel's, and their status to the third.
/bin/busybox --install -s /bin
export PATH=/bin
trap 'poweroff -f' EXIT
set -e

mkdir -p /dev /etc /opt /proc /run /sys /tmp /var/lib /var/log
ln -s /run /var/run
mount -t devtmpfs devtmpfs /dev
mount -t proc proc /proc
mount -t sysfs sysfs /sys
depmod
xargs modprobe -a </modules

stty -F /dev/ttyS1 -opost
set --
while IFS= read -r arg; do set -- "$@" "$arg"; done </args
cd /src
status=0
/bin/guest.test "$@" >/dev/ttyS1 2>&1 || status=$?
printf %s "$status" >/dev/ttyS2
