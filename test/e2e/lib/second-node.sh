# shellcheck shell=bash
# A second node, called "second", inside the scenario's own. It has its own namespaces, files,
# containerd and simulated Contrail, so its pods cannot reach the first's. The other end of the
# first node's eth0 joins the two.

# start_second_node POD_SUBNET needs the control plane.
start_second_node() {
  mkdir /var/log/second
  echo "10.99.0.2 second" >> /etc/hosts # the API server reaches a kubelet by its name
  start second scripts/node.sh /src/.cache/e2e/root --ro /src /src --ro /root /first --rw /var/log/second /var/log \
    env --chdir /src RELEASE="$RELEASE" POD_SUBNET="$1" bash test/e2e/lib/second-node-init.sh
  await pgrep --full '^tini .* test/e2e/lib/second-node-init.sh'
  second_init=$(pgrep --full '^tini .* test/e2e/lib/second-node-init.sh')
  on_second ip link delete eth0
  ip link set nowhere netns "$second_init"
}

on_second() { nsenter --target "$second_init" --mount --net --pid --uts --root --wd "$@"; }
