# shellcheck shell=bash
# Sourced first by every scenario, inside its node. It starts in /src, the checkout, which is
# read-only. Whatever lands in /var/log is kept for the one who reads a failure.
set -Eeuo pipefail
shopt -s inherit_errexit
trap 'echo "failed at ${BASH_SOURCE[0]}:$LINENO: $BASH_COMMAND" >&2' ERR
trap 'trap - EXIT; exit 130' INT # bash would go on after a command that handles the signal itself
PATH=$PATH:/src/.cache/e2e/bin
native_arch=$(dpkg --print-architecture)

step() { echo "[${SECONDS}s] $*"; }

fail() {
  echo "failed: $*" >&2
  exit 1
}

# start NAME COMMAND...: run a daemon until the node ends, with its output in NAME.log.
start() { "${@:2}" > "/var/log/$1.log" 2>&1 & }

# await COMMAND...: repeat it until it succeeds. The limit is for a broken run, not for a slow one.
await() {
  local deadline=$((SECONDS + 120))
  until "$@" > /run/await.out 2>&1; do
    ((SECONDS < deadline)) || fail "gave up waiting for: $*"$'\n'"$(cat /run/await.out)"
    sleep .3
  done
}

# prints WANT COMMAND...: the command succeeds, and that is all its output. Comparing "$(COMMAND)"
# would lose its status. This returns rather than exits, so that await can repeat it.
#
# Bash ignores "set -e" inside a function that is given to await, prints or refuses, so such a
# function must be one pipeline, or be joined with &&.
prints() {
  local got
  got=$("${@:2}") || { echo "${*:2}: exit status $?" >&2; return 1; }
  [ "$got" = "$1" ] && return
  printf '%s: got "%s", want "%s"\n' "${*:2}" "$got" "$1" >&2
  return 1
}

# refuses REASON COMMAND...: the command fails, and its output holds that text.
refuses() {
  local output
  if output=$("${@:2}" 2>&1); then fail "this should not have succeeded: ${*:2}"; fi
  [[ $output == *"$1"* ]] || fail "${*:2} failed without saying \"$1\": $output"
}

# satisfies FILTER: the JSON on stdin does. Plain "jq -e" passes on an empty input before jq 1.7.
satisfies() { jq -en "input | $1"; }

# print_the_version DIR: both of our commands in DIR report the version that was built.
print_the_version() {
  local command
  for command in opencontrail opencontrail-installer; do
    prints "$command $VERSION" "$1/$command" --version
  done
}

# nat_rules TEXT prints the rules of iptables' nat table that hold the text.
nat_rules() { iptables-save -t nat | awk -v text="$1" 'index($0, text)'; }

install_deb() { dpkg --install /src/dist/opencontrail-cni_"$VERSION"_"$native_arch".deb; }
