#!/bin/bash
# node.sh ROOT [--ro|--rw|--copy HOST_PATH NODE_PATH]... COMMAND...
#
# Run COMMAND in a throwaway node: its own namespaces and cgroups, no route out, and an in-memory
# copy of the folder ROOT as its file system. Of this machine's files it sees only the paths given,
# and it can change only those given with --rw: what it writes under a --copy stays in memory.
# Everything in it ends with COMMAND, or after NODE_TIMEOUT seconds. Needs root.
# The branches for cgroup v2, here and in node-init.sh, are untested.
set -euo pipefail

# The cgroups to make ours under. On v1 they are the caller's, so that its limits still hold.
# On v2 a cgroup that has processes cannot hand controllers down, so it is the root.
parent_cgroups() {
  local controllers path
  if [ -e /sys/fs/cgroup/cgroup.controllers ]; then
    echo /sys/fs/cgroup
    return
  fi
  while IFS=: read -r _ controllers path; do
    [ -z "$controllers" ] || echo "/sys/fs/cgroup/${controllers#name=}${path%/}"
  done < /proc/self/cgroup
}

# A cgroup stays busy for a moment after its last process was killed.
remove_cgroup() {
  for _ in {1..100}; do
    find "$1" -depth -type d -delete 2>/dev/null && return 0
    sleep .1
  done
  echo "node.sh: could not remove the cgroup $1" >&2
}

cgroups=()
trap 'for cgroup in "${cgroups[@]}"; do remove_cgroup "$cgroup"; done' EXIT
for parent in $(parent_cgroups); do
  cgroup=$parent/node-$$
  mkdir "$cgroup"
  cgroups+=("$cgroup")
  if [ -e "$cgroup/cpuset.mems" ] && [ ! -e "$cgroup/cgroup.controllers" ]; then # v1 starts these empty
    for file in cpuset.cpus cpuset.mems; do cat "$parent/$file" > "$cgroup/$file"; done
  fi
  # By default the whole node would get one process's share of a busy machine, and time out.
  [ ! -e "$cgroup/cpu.shares" ] || echo $((8 * 1024)) > "$cgroup/cpu.shares"
done

NODE_CGROUPS=${cgroups[*]} timeout --foreground --verbose --signal KILL "${NODE_TIMEOUT:-400}" \
  unshare --ipc --mount --net --pid --uts --fork --kill-child "$(dirname "$0")/node-init.sh" "$@"
