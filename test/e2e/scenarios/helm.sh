# shellcheck shell=bash
# The life of a node under the chart, in MicroK8s's folders: install the released chart, upgrade,
# have the monitor repair what the agent lost, move binDir, and remove.
. test/e2e/lib/common.sh
. test/e2e/lib/containerd.sh
. test/e2e/lib/contrail.sh
. test/e2e/lib/daemonset.sh
. test/e2e/lib/kubernetes.sh
chart=/src/installer/deploy/helm/opencontrail-cni
bin_dir=/var/snap/microk8s/current/opt/cni/bin
conf_dir=/var/snap/microk8s/current/args/cni-network

helm() { /src/.cache/e2e/helm-4/bin/helm --namespace kube-system "$@"; }

# prometheus_has QUERY: it finds at least one series.
prometheus_has() { promtool query instant --format json http://127.0.0.1:9090 "$1" | satisfies 'length > 0'; }

# The target has the labels that a PodMonitor would give it.
start_prometheus() {
  local target
  target=$(our_pod | jq -r '"\(.status.podIP):\(.spec.containers[].ports[]? | select(.name == "metrics").containerPort)"')
  cat > /root/prometheus.yaml <<YAML
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [$chart/alerts.yaml]
scrape_configs:
  - job_name: kube-system/opencontrail-cni
    static_configs: [{targets: ["$target"], labels: {instance: node, namespace: kube-system, pod: opencontrail-cni, container: monitor}}]
YAML
  start prometheus prometheus --config.file /root/prometheus.yaml --storage.tsdb.path /var/lib/prometheus --web.listen-address 127.0.0.1:9090
  await prometheus_has 'up == 1'
}

# dashboard FILTER reads the dashboard from where Grafana's sidecar finds it.
dashboard() {
  kubectl get configmap --all-namespaces --selector grafana_dashboard=1 -o json | jq -ern "input.items[0].data[] | fromjson | $1"
}

# draws QUERY NODE: with Grafana's variables filled in, it gives a number.
draws() {
  local query=${1//\$__rate_interval/10m}
  promtool query instant --format json http://127.0.0.1:9090 "${query//\$node/$2}" | satisfies 'any(.[]; .value[1] != "NaN")'
}

step "start a cluster, which has no network yet"
start_containerd $bin_dir $conf_dir
start_control_plane 1.34
start_contrail_for_kubernetes 0s --tls-ca-file /root/contrail-ca.pem --keystone-user cni --keystone-password secret
start_kubelet --container-runtime-endpoint unix:///run/containerd/containerd.sock
await node_lacks_a_network

step "the notes say when workersOnly leaves no node, and put the rollout before the test"
notes() { helm install opencontrail-cni $chart --dry-run=server --set "image.tag=$VERSION,workersOnly=true" | sed -n '/^NOTES:/,$p'; }
await kubectl get node node
prints "" awk /workersOnly/ <(notes)
kubectl label node node node-role.kubernetes.io/control-plane=
notes | tee /tmp/notes
kubectl label node node node-role.kubernetes.io/control-plane-
grep "workersOnly keeps it off masters" /tmp/notes
prints $'rollout status\ntest opencontrail-cni' grep -oE 'rollout status|test opencontrail-cni' /tmp/notes

step "install the released chart, with an image that has no monitor"
helm install opencontrail-cni /src/.cache/e2e/released-deploy/helm/opencontrail-cni --set preset=microk8s,image.tag=released,monitor.enabled=false
await is_rolled_out
await node_is_ready
prints "opencontrail released" $bin_dir/opencontrail --version
run_pods a b

step "upgrade with its values, and with credentials from a Secret, while a pings b"
start_ping a b
jq -n --arg url "https://$config_api:5000/v3" '{"auth-url": $url, username: "cni", password: "secret", project: "admin"}' > /root/credentials.json
kubectl --namespace kube-system create secret generic contrail --from-file /root/credentials.json --from-file ca.crt=/root/contrail-ca.pem
helm upgrade opencontrail-cni $chart --reuse-values --values - <<YAML
image: {tag: $VERSION}
config: {mtu: "1400", lookup: apiserver, apiserver: {address: $config_api}}
credentials: {secretName: contrail}
ca: {secretName: contrail}
podAnnotations:
monitor: {enabled: true, expose: true, intervalSeconds: 2, perPodMetrics: true}
grafanaDashboard: {enabled: true}
YAML
await is_rolled_out
prints "opencontrail $VERSION" $bin_dir/opencontrail --version
ping_lost_nothing a
await probe_passes livenessProbe
prints $'600\n600' find $conf_dir/opencontrail.d -type f ! -name '.*' -printf '%m\n'

step "the monitor has no capability but DAC_OVERRIDE, and no API token"
monitor=$(pgrep --full '^/opencontrail-monitor')
grep -x 'CapBnd:\s0*2' "/proc/$monitor/status"
prints "" awk '/serviceaccount/' "/proc/$monitor/mountinfo"

step "a new pod is looked up with those credentials, and Prometheus sees its ADD"
start_prometheus
run_pods c
prints 1400 kubectl exec c -- cat /sys/class/net/eth0/mtu
start_ping b c
start_ping c a
await prometheus_has 'opencontrail_calls_total{verb="ADD", code="0"} == 1'
await prometheus_has 'opencontrail_ports{state="ok"} == 3'
metrics=$(grep -o 'opencontrail_[a-z_]*' $chart/alerts.yaml)
for metric in $metrics; do prometheus_has "$metric" || fail "the alerts use $metric, which the monitor does not export"; done
await prometheus_has "opencontrail_build_info{version=\"$VERSION\"}"
await prometheus_has 'rate(opencontrail_pod_packets_total{pod_namespace="default", pod_name="c", direction="sent"}[1m]) > 0'

step "each of the dashboard's queries finds something, and follows the choice of node"
node_list=$(dashboard '.templating.list[] | select(.name == "node").query')
[[ $node_list =~ ^label_values\((.+),\ instance\)$ ]] || fail "the dashboard does not list instances: $node_list"
prometheus_has "${BASH_REMATCH[1]}"
every_node=$(dashboard '.templating.list[] | select(.name == "node").allValue')
queries=$(dashboard '.. | .expr? // empty')
while read -r query; do
  await draws "$query" "$every_node"
  draws "$query" node
  refuses false draws "$query" another-node
done <<< "$queries"

step "the agent's package takes the folder, as it does at each upgrade"
chown -R 1999:1999 /var/lib/contrail
touch /tmp/taken
still_cleans_up() { find /run/opencontrail-cni/gc -mindepth 1 -newer /tmp/taken | grep .; }
await still_cleans_up

step "before: doctor and ports find all well, and nothing was repaired"
in_the_pod opencontrail doctor
in_the_pod opencontrail ports | grep default/c
prometheus_has 'opencontrail_repairs_total == 0'
ping_lost_nothing a # nor to the monitor's first passes, over the released plugin's records

step "during: the agent is down"
contrailsim agent stop
rm /var/lib/contrail/ports/*-*
refuses "no new flow without it: 3 on this node" in_the_pod opencontrail doctor
await prometheus_has 'ALERTS{alertname="OpenContrailAgentDown"}'

step "during: the agent is back without its ports, and the monitor is held so that doctor sees that"
kill -STOP "$monitor"
rm -f /var/lib/contrail/ports/*-* # those that it has written again
contrailsim agent start
listed "the agent's ports" 0 contrailsim ports
refuses "100% packet loss" kubectl exec a -- ping -c 1 -W 1 "$(pod_ip b)"
refuses "FAIL  ports" in_the_pod opencontrail doctor
kill -CONT "$monitor"

step "after: every pod's ping has come back, with no restart"
for pod in a b c; do ping_goes_on $pod; done
ports_are 3
nothing_restarted
await prometheus_has 'opencontrail_repairs_total >= 3 and ignoring (state) opencontrail_ports{state="ok"} == 3'
await prometheus_has 'absent(ALERTS)'
in_the_pod opencontrail doctor
for pod in a b c; do logged "msg=repaired pod=default/$pod"; done
await is_rolled_out

step "a failed call is logged and counted"
refuses /run/netns/none env CNI_PATH=$bin_dir NETCONFPATH=$conf_dir CNI_ARGS='K8S_POD_NAMESPACE=default;K8S_POD_NAME=d' \
  cnitool add opencontrail /run/netns/none
await logged 'a call failed" verb=ADD .*/run/netns/none'
await prometheus_has 'opencontrail_calls_total{verb="ADD", code!="0"} == 1'

step "the runtime's programs move, and binDir follows"
restart_containerd /opt/moved $conf_dir
helm upgrade opencontrail-cni $chart --reuse-values --set binDir=/opt/moved
await is_rolled_out
test -x /opt/moved/opencontrail

step "removal waits for the pods"
helm upgrade opencontrail-cni $chart --reuse-values --set uninstall.enabled=true
await logged "pods are attached (3 in /var/lib/contrail/cni).*uninstall.force=true"
refuses "-> mend that; the installer tries again" in_the_pod opencontrail doctor
test -f $conf_dir/11-opencontrail.conf

step "and for their deletes, which the monitor finishes, and then takes the files off the node, from both binDirs"
contrailsim agent stop
kubectl delete pod a b c --timeout 120s
await prometheus_has 'opencontrail_pending_deletes == 3'
test -f $conf_dir/11-opencontrail.conf
contrailsim agent start
daemonset rollout status --timeout 120s
refuses "set to remove the plugin, and that is done" kubectl opencontrail status
helm uninstall opencontrail-cni --wait
node_is_clean
no_sandbox_failed
for dir in $bin_dir /opt/moved; do prints "loopback, portmap" ls -A -m "$dir"; done
prints "" ls -A $conf_dir
await node_lacks_a_network
