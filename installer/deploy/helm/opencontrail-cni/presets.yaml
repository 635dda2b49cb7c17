# Where each distribution's runtime looks, as read from its docs or source. None was run.
standard: {binDir: /opt/cni/bin, confDir: /etc/cni/net.d}
# With --flannel-backend=none, k3s's agent config leaves containerd's defaults in force.
k3s: {binDir: /opt/cni/bin, confDir: /etc/cni/net.d}
# Where flannel stays; from that source, and k3s's page on Multus. Before October 2024,
# set binDir to /var/lib/rancher/k3s/data/current/bin.
k3s-flannel: {binDir: /var/lib/rancher/k3s/data/cni, confDir: /var/lib/rancher/k3s/agent/etc/cni/net.d}
# With --cni=none; from RKE2's Canal chart.
rke2: {binDir: /opt/cni/bin, confDir: /etc/cni/net.d}
# From MicroK8s's containerd template. Remove its Calico first. The port is for kube-manager.
microk8s: {binDir: /var/snap/microk8s/current/opt/cni/bin, confDir: /var/snap/microk8s/current/args/cni-network, apiServerPort: 16443}
# From the cluster network operator. Multus takes the first config in this folder, whatever its
# name, and refuses one below CNI 0.4.0. With Multus off, set confDir to /etc/kubernetes/cni/net.d.
# The pod's account also gets the security context constraint "privileged", which host folders need.
openshift: {binDir: /var/lib/cni/bin, confDir: /var/run/multus/cni/net.d, cniVersion: 0.4.0}
