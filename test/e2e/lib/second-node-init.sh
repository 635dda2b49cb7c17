# shellcheck shell=bash
# What the node of second-node.sh runs.
. test/e2e/lib/common.sh
. test/e2e/lib/containerd.sh
. test/e2e/lib/contrail.sh
. test/e2e/lib/kubernetes.sh
PATH=/src/.cache/e2e/kubernetes-1.34/bin:$PATH
node_ip=10.99.0.2

busybox hostname second
cp /first/{kubeconfig,apiserver.crt,token} /root/

# The first node deletes eth0, and with it its peer, and then hands in a link of the peer's name.
await test ! -e /sys/class/net/eth0
await ip link set nowhere name eth0
ip address add $node_ip/24 dev eth0
ip link set eth0 up
ip route add default via 10.99.0.254

start_containerd /opt/cni/bin /etc/cni/net.d
start_contrail_for_kubernetes 0s --network "pod-network=$POD_SUBNET"
start_kubelet --container-runtime-endpoint unix:///run/containerd/containerd.sock
wait
