# shellcheck shell=bash
# The other scenarios' helpers fail when the program that they run does.
. test/e2e/lib/common.sh
. test/e2e/lib/contrail.sh
. test/e2e/lib/daemonset.sh
. test/e2e/lib/kubernetes.sh

# Each stand-in prints $reply, and exits with $status.
reply="" status=0
stand_in() { printf %s "$reply" && return "$status"; }
kubectl() { stand_in; }
contrailsim() { stand_in; }

# judges GOOD BAD HELPER...: the helper passes on the good reply, and only from a program that succeeds.
judges() {
  step "${*:3}"
  reply=$1 status=0 "${@:3}"
  if reply=$1 status=1 "${@:3}"; then fail "${*:3} passes when its program fails"; fi
  if reply=$2 status=0 "${@:3}"; then fail "${*:3} passes on \"$2\""; fi
}

judges "" leftover prints "" stand_in
judges "" vm objects_are 0
judges $'vm\nvmi' vm objects_are 2
judges '{"items": []}' '{"items": [{"reason": "FailedKillPod", "message": "DEL failed"}]}' no_sandbox_failed
judges '{"items": []}' "" no_sandbox_failed
# These two messages are kubelet 1.23's, shortened.
container_gone='failed to "KillContainer" for "a" with KillContainerError: "Error response from daemon: No such container: 8259"'
del_failed='failed to "KillPodSandbox" for "4abe" with KillPodSandboxError: "networkPlugin cni failed to teardown pod"'
kill_event() { jq -n --arg message "$1" '{items: [{reason: "FailedKillPod", $message}]}'; }
judges "$(kill_event "$container_gone")" "$(kill_event "$container_gone, $del_failed")" no_sandbox_failed
judges '{"status": "True"}' "" node_is_ready
judges '{"status": "False", "message": "NetworkPluginNotReady"}' "" node_lacks_a_network
judges "0 0" "0 1" nothing_restarted
set_with() { jq -n "{metadata: {generation: 2}, status: {observedGeneration: 2, desiredNumberScheduled: 1, updatedNumberScheduled: 1, numberReady: 1}} | $1"; }
for behind in .status.observedGeneration .status.updatedNumberScheduled .status.numberReady; do
  judges "$(set_with .)" "$(set_with "$behind -= 1")" is_rolled_out
done

step has_no_gap
printf 'seq=%d ttl=64\n' 0 1 2 | has_no_gap
if printf 'seq=%d ttl=64\n' 0 2 | has_no_gap; then fail "has_no_gap passes on a lost ping"; fi
if has_no_gap < /dev/null; then fail "has_no_gap passes on no pings"; fi

step refuses
reply="in use" status=1 refuses "in use" stand_in
if (reply="in use" status=0 refuses "in use" stand_in); then fail "refuses passes on a success"; fi
if (refuses "in use" no-such-program); then fail "refuses passes on a failure for another reason"; fi
