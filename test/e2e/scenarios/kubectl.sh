# shellcheck shell=bash
# Every command of kubectl opencontrail, on two nodes. selftest.sh has more of its test.
. test/e2e/lib/common.sh
. test/e2e/lib/containerd.sh
. test/e2e/lib/contrail.sh
. test/e2e/lib/daemonset.sh
. test/e2e/lib/kubectl-plugin.sh
. test/e2e/lib/kubernetes.sh
. test/e2e/lib/second-node.sh
. test/e2e/lib/stand-ins.sh

# run_pod_with NAME SPEC does not wait for it.
run_pod_with() { kubectl run "$1" --image "$busybox_image" --image-pull-policy Never --overrides "{\"spec\": $2}"; }

tests_pods() { kubectl --namespace kube-system get pods --selector opencontrail-test --output json; }

bundle_file() { tar -x -O -f /tmp/bundle.tar.gz --wildcards "*/$1"; }

followers() { pgrep --full '^opencontrail flows' || true; }

step "start two nodes"
start_containerd /opt/cni/bin /etc/cni/net.d
start_control_plane 1.34
start_second_node 10.48.0.0/24
start_contrail_for_kubernetes 0s
start_kubelet --container-runtime-endpoint unix:///run/containerd/containerd.sock --cluster-dns $node_ip --cluster-domain site.test
await kubectl get node second
prints "kubectl-opencontrail $VERSION" kubectl opencontrail --version
ends_with 1 status
noted "the cluster has no DaemonSet opencontrail-cni"

step "install the chart, and start pods"
install_chart --set 'imagePullSecrets={registry}'
await is_rolled_out_on 2
run_pod_with unscheduled '{"nodeSelector": {"no": "node"}}'
run_pod_with on-host '{"hostNetwork": true, "nodeName": "node"}'
run_pods_on node a b
run_pods_on second c
kubectl expose pod c --name web --port 80
kubectl create service clusterip empty --tcp 80

step "status has a row for each node"
ends_with 0 status
printed "^node +$VERSION .* 2 +0 +ok$"
printed "^second +$VERSION .* 1 +0 +ok$"
ends_with 0 status --json
reported '[.nodes[] | [.node, .ports, .agent != "", .controlNode != ""]] == [["node", 2, true, true], ["second", 1, true, true]]'

step "doctor finds the node of a pod, and of a Service's pods"
ends_with 0 doctor c
printed '^On second, for pod default/c:$'
printed "^ok .*$(pod_ip c)"
ends_with 0 doctor svc/web --json
reported '[.checkups[] | [.node, .pod]] == [["second", "default/c"]]'
ends_with 0 doctor --json
reported '[.checkups[].node] == ["node", "second"]'

step "a pod that has no port is called what it is, and nothing blames kube-manager"
for command in doctor flows trace; do
  destination=()
  [ $command != trace ] || destination=(b:80)
  for case in "nobody:does not exist" "unscheduled:is not scheduled" "on-host:is on the host network"; do
    ends_with 1 $command "${case%:*}" "${destination[@]}"
    noted "default/${case%:*} ${case#*:}"
    prints "" awk /kube-manager/ /tmp/out /tmp/err
  done
done

step "trace: a clear path, both ends of one that has no route, and a Service with no backends"
ends_with 0 trace a b:80
printed '^ok +flow +the probe, tcp default/a:[0-9]+ to default/b:80, passes$'
ends_with 1 trace a c:80 --json
reported '.cause == "no-route" and ([.steps[].node] | unique) == ["node", "second"]'
ends_with 1 trace a empty --json
reported '.cause == "no-backends" and (.summary | contains("no ready backends in Kubernetes"))'

step "flows has the probe's, and --follow prints the next until Ctrl-C, which also ends it on the nodes"
ends_with 0 flows a
printed '^default/a:[0-9]+ +default/b:80 +tcp .* pass$'
ends_with 0 flows c --json
prints "" cat /tmp/out
kubectl opencontrail flows --follow --json > /tmp/followed &
following=$!
await grep '"port":80' /tmp/followed
ends_with 0 trace b a:53 --udp
await grep -E '"node":"node","protocol":"udp".*"name":"default/b".*"port":53,"name":"default/a"' /tmp/followed
await listed "the nodes' followers" 2 followers
kill -INT $following
wait $following
await prints "" followers

step "--follow outlives no plain kubectl exec either"
refuses "use kubectl exec -i" in_the_pod opencontrail flows --follow
kubectl --namespace kube-system exec -i daemonset/opencontrail-cni -- opencontrail flows --follow < <(sleep 600) &
following=$!
await listed "the node's followers" 1 followers
kill $following
await prints "" followers

step "bundle has each node's own"
ends_with 0 bundle /tmp/bundle.tar.gz
tar -t -f /tmp/bundle.tar.gz
bundle_file 'node/*' | grep -c default/a
bundle_file 'second/*' | grep -c default/c
prints "" awk '/default\/a/' <(bundle_file 'second/*')

step "a user with few rights is told which are missing, and test makes nothing"
ends_with 1 status --as viewer
noted "you may not get daemonsets in namespace kube-system"
grant viewer kube-system get:daemonsets list:pods
grant viewer default get:pods
for command in status "doctor a" "flows a" "trace a b:80" "bundle /tmp/refused.tar.gz"; do
  # shellcheck disable=SC2086 # it is a command with its arguments
  ends_with 1 $command --as viewer
  noted "you lack the right to create pods/exec in namespace kube-system"
done
prints "" find /tmp -maxdepth 1 -name '*refused*'
grant viewer kube-system create:pods/exec
ends_with 0 trace a b:80 --as viewer
ends_with 1 test --as viewer
noted "you lack the right to list nodes; to create, get, delete pods in namespace kube-system; .* jobs in namespace kube-system$"
prints "" tests_objects

step "test keeps off a cordoned node, and Ctrl-C leaves nothing"
kubectl cordon node
ends_with 1 test --node node
noted "node node cannot take the test's pods: it is cordoned"
start_test
noted "only second can take the test's pods"
tests_pods | satisfies '[.items[].spec | [.nodeName, .imagePullSecrets[0].name]] | length == 4 and unique == [["second", "registry"]]'
stop_test INT 130
printed '^ok +clean up'
prints "" tests_objects
listed "the second agent's ports" 1 on_second contrailsim ports
kubectl uncordon node

step "kill one test, and run the next beside what it has left"
start_test
stop_test KILL 137
listed "the killed test's Job, Service and pods" 6 tests_objects
ends_with 1 test --wait 1s --json
reported '.nodes == ["node", "second"]'

step "the two simulators share no fabric, so nothing between nodes passes, and the trace asks both"
checks_are ok "pods start, gateway, clean up"
checks_are fail "pod to pod, full-size datagram, node to pod, Service, DNS, host port"
checks_are unknown "reused address, NetworkPolicy"
check_has "pod to pod" '.trace.report | .cause == "no-route" and ([.steps[].node] | unique) == ["node", "second"]'

step "with stand-ins, and routes between the nodes, all passes but that no address can move between them"
start_stand_ins
on_second bash -e -c 'cd /src; . test/e2e/lib/stand-ins.sh; route_through_vhost0 10.48.0.0/24'
ip route add 10.48.0.0/24 via 10.99.0.2
on_second ip route add 10.32.0.0/12 via $node_ip
ends_with 1 test --node node --node second --host-port 8443 --json
checks_are fail ""
checks_are unknown "reused address"
check_has "reused address" '.detail | contains("none of 3 new pods got the address")'
check_has "host port" '.detail == "10.99.0.2:8443 answers a pod, and the host network on node and second"'

step "the cluster removes what the killed test has left"
await prints "" tests_objects
ports_are 2

step "a node whose agent is down, and one that does not answer, hide neither each other nor the rest"
kill -STOP "$(pgrep --ns "$second_init" --nslist pid --exact kubelet)"
ends_with 1 status --timeout 10s
printed "^node +$VERSION .* ok$"
printed '^second .* FAIL: no answer in 10s'
ends_with 1 bundle /tmp/partial.tar.gz --timeout 10s
printed 'with 1 of 2 nodes'
noted 'node second: no answer in 10s'
contrailsim agent stop
ends_with 1 doctor --timeout 10s --json
reported '.checkups | (.[0].findings | any(.status == "fail")) and (.[1].error | contains("no answer"))'
