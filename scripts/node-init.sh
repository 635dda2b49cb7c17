#!/bin/bash
# The first process of the node that node.sh starts, with the same arguments: it sets up the
# node's file systems and network, and becomes its init.
set -euo pipefail
[ $$ = 1 ] || { echo "node-init.sh is run by node.sh" >&2; exit 2; }

# Join the node's cgroups alone, without the processes that wait outside, and make them its root.
if [ -n "${NODE_CGROUPS:-}" ]; then
  for cgroup in $NODE_CGROUPS; do echo $$ > "$cgroup/cgroup.procs"; done
  NODE_CGROUPS='' exec unshare --cgroup "$0" "$@"
fi

export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
umask 022

# Until the pivot, the node's root is put together under a folder that every machine has.
new=/sys/root

# mount_at NODE_PATH MOUNT_ARGUMENT...
mount_at() {
  mkdir -p "$new$1"
  mount --no-mtab "${@:2}" "$new$1"
}

# mount_copy HOST_PATH NODE_PATH: the node may change the folder, and the changes stay in memory.
mount_copy() {
  local layers
  layers=$(mktemp -d /sys/layers.XXXXXX)
  mkdir "$layers"/{lower,upper,work}
  mount --no-mtab --bind -o ro "$1" "$layers/lower" # the path may hold characters that overlay's options cannot
  mount_at "$2" -t overlay -o "lowerdir=$layers/lower,upperdir=$layers/upper,workdir=$layers/work" overlay
}

mount_root() {
  mount --no-mtab -t tmpfs tmpfs /sys
  mount_copy "$1" /
  mount_at /run -t tmpfs -o mode=755 tmpfs
  mount_at /var/lib -t tmpfs -o mode=755 tmpfs # runtimes keep overlays here, and those do not nest
  rm -rf "$new/var/run"
  ln -s /run "$new/var/run"
}

mount_dev() {
  mount_at /dev -t tmpfs -o mode=755 tmpfs
  cp -a /dev/{null,zero,full,random,urandom,tty,kmsg} "$new/dev/"
  mount_at /dev/pts -t devpts -o newinstance,ptmxmode=666 devpts
  mount_at /dev/shm -t tmpfs tmpfs
  ln -s pts/ptmx /proc/self/fd "$new/dev/"
  ln -s fd/0 "$new/dev/stdin"
  ln -s fd/1 "$new/dev/stdout"
  ln -s fd/2 "$new/dev/stderr"
}

# kubelet rewrites some kernel settings that no namespace covers, unless they already have the values
# that it wants. So all settings but the network's are read-only, and over each of kubelet's is
# mounted a plain file with the value that it wants.
mount_proc() {
  local entry setting
  mount_at /proc -t proc proc
  # The folders of processes are the node's. What else can be written to is the machine's.
  while read -r entry; do
    mount --no-mtab --bind -o ro "$entry" "$entry"
  done < <(find "$new/proc" -mindepth 1 -maxdepth 1 ! -name '[0-9]*' ! -name sys \( -type d -o -type f -perm /222 \))
  mount_at /proc/sys --bind "$new/proc/sys"
  mount_at /proc/sys/net --bind "$new/proc/sys/net"
  mount_at /proc/sys -o remount,bind,ro
  for setting in kernel/panic=10 kernel/panic_on_oops=1 kernel/keys/root_maxkeys=1000000 \
    kernel/keys/root_maxbytes=25000000 vm/overcommit_memory=1 vm/panic_on_oom=0; do
    echo "${setting#*=}" > "/sys/${setting//\//.}"
    mount --no-mtab --bind "/sys/${setting//\//.}" "$new/proc/sys/${setting%=*}"
  done
}

mount_cgroup_v1() {
  local controllers
  mount_at /sys/fs/cgroup -t tmpfs tmpfs
  while IFS=: read -r _ controllers _; do
    case $controllers in
      "") ;;
      name=*) mount_at "/sys/fs/cgroup/${controllers#name=}" -t cgroup -o "none,$controllers" cgroup ;;
      *) mount_at "/sys/fs/cgroup/$controllers" -t cgroup -o "$controllers" cgroup ;;
    esac
  done < /proc/self/cgroup
}

# Only a cgroup with no process in it can hand controllers down, so this one steps into a child.
mount_cgroup_v2() {
  local top=$new/sys/fs/cgroup controllers
  mount_at /sys/fs/cgroup -t cgroup2 cgroup2
  mkdir "$top/init"
  echo $$ > "$top/init/cgroup.procs"
  read -ra controllers < "$top/cgroup.controllers"
  echo "${controllers[@]/#/+}" > "$top/cgroup.subtree_control"
}

# Both ends of eth0 stay in the node, so the default route that kubelet asks for leads nowhere.
set_up_network() {
  busybox hostname node
  printf '127.0.0.1 localhost\n10.99.0.1 node\n' > /etc/hosts
  echo 'nameserver 10.99.0.1' > /etc/resolv.conf
  ip link set lo up
  ip link add eth0 type veth peer name nowhere
  ip address add 10.99.0.1/24 dev eth0
  ip link set nowhere up
  ip link set eth0 up
  ip route add default via 10.99.0.254
}

cgroup_version=v1
[ ! -e /sys/fs/cgroup/cgroup.controllers ] || cgroup_version=v2

mount_root "$1"
shift
mount_dev
mount_proc
mount_at /sys -t sysfs -o ro sysfs
"mount_cgroup_$cgroup_version"
while [[ $1 =~ ^--(ro|rw|copy)$ ]]; do
  if [ "$1" = --copy ]; then
    mount_copy "$2" "$3"
  else
    mount_at "$3" --bind -o "${1#--}" "$2"
  fi
  shift 3
done

cd "$new"
pivot_root . .
hash -r
umount --lazy --no-mtab .
cd /root
mount --make-rshared / # among the node's own mounts: unshare has cut them off from the machine's
set_up_network
exec env -i HOME=/root PATH="$PATH" tini -g -- "$@" # -g: Ctrl-C also reaches what COMMAND waits for
