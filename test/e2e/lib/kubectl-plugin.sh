# shellcheck shell=bash
# kubectl opencontrail, which the real kubectl finds on PATH, and what the chart gives it to work with.

install_chart() {
  /src/.cache/e2e/helm-4/bin/helm --namespace kube-system upgrade --install opencontrail-cni installer/deploy/helm/opencontrail-cni "$@"
}

# ends_with STATUS ARGUMENT...: kubectl opencontrail exits with that. It leaves /tmp/out and /tmp/err, and shows both.
ends_with() {
  local status=0
  kubectl opencontrail "${@:2}" > /tmp/out 2> /tmp/err || status=$?
  cat /tmp/err /tmp/out
  ((status == $1)) || fail "kubectl opencontrail ${*:2}: exit status $status, want $1"
}

# printed PATTERN and noted PATTERN: a line of the last command's stdout, or its stderr, matches.
printed() { grep -qE -- "$1" /tmp/out || fail "stdout has no line like: $1"; }
noted() { grep -qE -- "$1" /tmp/err || fail "stderr has no line like: $1"; }

# reported FILTER: the last command's JSON satisfies it.
reported() { satisfies "$1" < /tmp/out || fail "the report does not satisfy: $1"; }

# checks_are STATUS NAMES: exactly those checks of the last test --json have that status.
checks_are() { prints "$2" jq -r "[.checks[] | select(.status == \"$1\").name] | join(\", \")" /tmp/out; }

# check_has NAME FILTER
check_has() { reported ".checks[] | select(.name == \"$1\") | $2"; }

# tests_objects lists what any run of kubectl opencontrail test has made. It goes by the name, in case a label is missing.
tests_objects() {
  kubectl get --all-namespaces jobs,pods,services,networkpolicies --output name | awk '/opencontrail-test/'
}

# start_test returns once the test's pods have started. It sets test_pid.
start_test() {
  : > /tmp/out # or the wait could end on the last test's output
  kubectl opencontrail test > /tmp/out 2> /tmp/err &
  test_pid=$!
  await grep "pods start" /tmp/out
  printed '^ok +pods start'
}

# stop_test SIGNAL STATUS
stop_test() {
  local status=0
  kill "-$1" "$test_pid"
  wait "$test_pid" || status=$?
  cat /tmp/err /tmp/out
  prints "$2" echo $status
}

# grant USER NAMESPACE RULE...: each rule is VERBS:RESOURCES. With an empty namespace, they hold across the cluster.
grant() {
  local rule name kind=role scope=(--namespace "$2")
  [ -n "$2" ] || kind=clusterrole scope=()
  for rule in "${@:3}"; do
    name=$1-$(openssl rand -hex 4)
    kubectl "${scope[@]}" create $kind "$name" --verb "${rule%%:*}" --resource "${rule#*:}"
    kubectl "${scope[@]}" create ${kind}binding "$name" --$kind "$name" --user "$1"
  done
}
