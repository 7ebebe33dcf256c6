#!/bin/bash
# SPDX-License-Identifier: BSL-1.0
#
# Usage: test/system/jdk.sh [SEED [SCRIPTS]]
# Plays the same scripts of gated tasks on java.util.concurrent.ThreadPoolExecutor and on the pool,
# and compares the threads, the queue, the running tasks and the refusals after every step.
set -euo pipefail
cd "$(dirname "$0")/../.."
tools/install-packages openjdk-17-jdk-headless
b2 -j"${JOBS:-$(nproc)}" -q -d0 test//jdk-replay

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

replay() {
    sed 's/ -> .*//' "$work/jdk" | timeout 100 bin/quick/jdk-replay "$@"
}

timeout 100 java test/jdk/Record.java "${1:-1}" "${2:-160}" >"$work/jdk"
replay >"$work/pool"
diff -U8 "$work/jdk" "$work/pool" | head -40

for event in rejected caller_ran dropped; do
    grep -q " $event=" "$work/jdk" || { echo "No script has a task that is $event" >&2; exit 1; }
done

# The comparison can fail: a pool that grows in the other order does not pass it.
replay threads_first >"$work/other"
if cmp -s "$work/jdk" "$work/other"; then
    echo "The comparison did not notice threads-first growth" >&2
    exit 1
fi
echo "The pool and the JDK agree on $(wc -l <"$work/jdk") steps"
