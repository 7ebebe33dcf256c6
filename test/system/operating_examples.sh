#!/usr/bin/env bash
# SPDX-License-Identifier: BSL-1.0
#
# Runs examples/request_ids.cpp and examples/graceful_stop.cpp, and checks what they say.

set -euo pipefail
bin=${BIN:-bin/quick}
server=
trap '[[ -z $server ]] || kill -KILL "$server"' EXIT

expect() {
    [[ $2 == $3 ]] || { printf '%s: expected\n%s\nbut got\n%s\n' "$1" "$3" "$2" >&2; exit 1; }
}

lines=$(timeout 60 "$bin/request_ids" | LC_ALL=C sort)
diff - <(echo "$lines") <<'END'
error [r-4] pool "cpu": unhandled exception: no such page
info [] pool "cpu": terminated
info [] rendering page 6
info [nightly] rendering page 5
info [r-1] rendering page 1
info [r-1] sent page 1
info [r-2] rendering page 2
info [r-2] sent page 2
info [r-3] rendering page 3
info [r-3] sent page 3
END

# Starts the server with a grace of $1 ms, and sends SIGTERM once it has accepted $2 requests.
# Sets `answered`, `report` and `status`.
stop_under_load() {
    local output port line client clients=()
    exec {output}< <(exec "$bin/graceful_stop" "$1")
    server=$!
    read -r -t 60 -u "$output" _ _ _ port
    while ((${#clients[@]} < $2)); do
        exec {client}<"/dev/tcp/127.0.0.1/$port"
        clients+=("$client")
        read -r -t 60 -u "$client" line
        expect greeting "$line" accepted
    done
    kill -TERM "$server"

    answered=0
    for client in "${clients[@]}"; do
        if read -r -t 60 -u "$client" line && [[ $line == done ]]; then
            answered=$((answered + 1))
        fi
        exec {client}<&-
    done
    report=$(timeout 60 cat <&"$output")
    status=0
    wait "$server" || status=$?
    server=
}

stop_under_load 50000 5
expect "answers within the grace" "$answered" 5
expect "its report" "$report" $'pool "io": drained in *\npool "db": drained in *'
expect "its status" "$status" 0

stop_under_load 50 100
expect "the report of a stop that ran out of time" "$report" \
    $'pool "io": not drained *\npool "db": not drained *, [1-9]* aborted, *'
expect "its status" "$status" 1

echo "operating examples: passed"
