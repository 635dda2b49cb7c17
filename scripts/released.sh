#!/usr/bin/env bash
# released.sh [COMMIT]: print a folder that holds the source of a release, by default the first.
# It is unpacked from the git history on first use.
set -euo pipefail
cd "$(dirname "$0")/.."

commit=${1:-89e213e}

dir=$PWD/.cache/released/$commit
mkdir -p .cache/released
exec 9<.cache/released
flock 9
if [ ! -d "$dir" ]; then
  if ! git cat-file -e "$commit^{commit}"; then
    echo "The released commit $commit is not in this checkout's history. Use a git clone, and in a shallow one run: git fetch --unshallow" >&2
    exit 1
  fi
  rm -rf "$dir.tmp"
  mkdir "$dir.tmp"
  git archive "$commit" | tar -x -C "$dir.tmp"
  mv "$dir.tmp" "$dir"
fi
echo "$dir"
