# shellcheck shell=bash
# kubectl opencontrail test on one node: each check fails where the simulator lacks what it tests,
# and passes once something else provides that.
. test/e2e/lib/common.sh
. test/e2e/lib/containerd.sh
. test/e2e/lib/contrail.sh
. test/e2e/lib/daemonset.sh
. test/e2e/lib/kubectl-plugin.sh
. test/e2e/lib/kubernetes.sh
. test/e2e/lib/stand-ins.sh

nothing_is_left() { prints "" tests_objects && node_is_clean; }

step "start a cluster, and install the chart"
start_containerd /opt/cni/bin /etc/cni/net.d
start_control_plane 1.34
start_contrail_for_kubernetes 0s
start_kubelet --container-runtime-endpoint unix:///run/containerd/containerd.sock --cluster-dns $node_ip --cluster-domain site.test
install_chart
await is_rolled_out
await node_is_ready

step "the simulator has no way from the node, no Services, no DNS and no policies, and those checks fail"
ends_with 1 test --wait 2s --json
checks_are ok "pods start, gateway, pod to pod, full-size datagram, reused address, clean up"
checks_are fail "node to pod, Service, DNS, host port, NetworkPolicy"
reported '.namespace == "kube-system" and .nodes == ["node"]'
check_has "full-size datagram" '.detail | test("1450 bytes .* without crossing the fabric")'
check_has "host port" '.detail | contains("leads past vRouter")'
check_has Service '.trace.report | .cause == "no-backends" and (.summary | contains("ready backends in Kubernetes, but none in Contrail"))'
check_has DNS ".trace | .to == \"$node_ip port 53\" and .report.cause == \"no-route\""
check_has NetworkPolicy '(.detail | contains("still gets in")) and .trace.report.cause == "clear"'
nothing_is_left

step "with a route through vhost0, kube-proxy, CoreDNS and a packet filter, every check passes"
start_stand_ins
ends_with 0 test
printed '^All 11 checks passed\.$'
printed '^The test ran on one node, node, so it says nothing of traffic between nodes\.$'
nothing_is_left
prints "" nat_rules CNI-DN-

step "a user with only the documented rights, in a restricted namespace, on a path that is one byte too narrow"
kubectl create namespace shop
kubectl label namespace shop pod-security.kubernetes.io/enforce=restricted
await kubectl --namespace shop get serviceaccount default
grant tester "" list:nodes
grant tester kube-system get:daemonsets list:pods create:pods/exec
grant tester shop create,get,delete:pods create:pods/exec list:events create,delete:services,networkpolicies create,list,patch,delete:jobs
in_gateway iptables --insert FORWARD --protocol udp --match length --length 1450 --jump DROP
ends_with 1 test --as tester --namespace shop --wait 30s --json
checks_are fail "full-size datagram"
checks_are unknown "host port"
check_has "full-size datagram" '(.detail | contains("a packet of 1450 bytes does not")) and .trace.report.cause == "clear"'
check_has "host port" '.detail | contains("a namespace whose Pod Security level is privileged")'
nothing_is_left

step "a pod that gets no network ends the test, with the plugin's own error"
install_chart --set config.timeout=2s
await grep '"2s"' /etc/cni/net.d/11-opencontrail.conf
await is_rolled_out
contrailsim agent stop
ends_with 1 test --json
checks_are ok "clean up"
checks_are fail "pods start"
check_has "pods start" '.detail | contains("127.0.0.1:9091")'
prints "" tests_objects
