# shellcheck shell=bash
# Sourced first by every scenario, inside its node. It starts in /src, the checkout, which is
# read-only. Whatever lands in /var/log is kept for the one who reads a failure.
set -Eeuo pipefail
shopt -s inherit_errexit
trap 'echo "failed at ${BASH_SOURCE[0]}:$LINENO: $BASH_COMMAND" >&2' ERR
PATH=$PATH:/src/.cache/e2e/bin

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

# same WHAT GOT WANT. It returns rather than exits, so that await can repeat it.
same() {
  [ "$2" = "$3" ] && return
  printf '%s: got "%s", want "%s"\n' "$@" >&2
  return 1
}

# refuses COMMAND...: unlike "!", this stops the scenario if the command succeeds.
refuses() {
  if "$@"; then fail "this should not have succeeded: $*"; fi
}

# print_the_version DIR: both of our commands in DIR report the version that was built.
print_the_version() {
  local command
  for command in opencontrail opencontrail-installer; do
    same "$command --version" "$("$1/$command" --version)" "$command $VERSION"
  done
}

install_deb() { dpkg --install /src/dist/opencontrail-cni_"$VERSION"_"$(dpkg --print-architecture)".deb; }
