#!/bin/bash
# SPDX-License-Identifier: BSL-1.0
#
# Two example servers behind a real nginx with the shipped configuration: a refusal is retried on
# the other server, a client cannot choose its tenant or priority, and SIGTERM to one of them under
# load loses no request. First, one server alone: what a balancer's health check sees.
set -euo pipefail
cd "$(dirname "$0")/../.."
source test/system/common.bash
tools/install-packages curl jq wrk
use_unpacked nginx

# Usage: give_slow_threads NAME COUNT
give_slow_threads() {
    printf '[%s]\ncore_threads = %d\nqueue = %s\nwhen_full = reject\n' \
        slow "$2" "$2" cpu 1 1 >"$scratch/$1.ini"
}

# Usage: slow_pool ADDRESS JQ-EXPRESSION
slow_pool() {
    get "http://$1/stats" | jq -e ".pools[] | select(.name == \"slow\") | $2"
}

# Usage: says STATUS PATH
says() {
    [[ $(curl --silent --max-time 10 --output /dev/null --write-out '%{http_code}' \
        "http://$server_address$2") == "$1" ]]
}

open_files() {
    local files=("/proc/$server_pid/fd"/*)
    echo "${#files[@]}"
}

# Usage: check_alone NAME [OPTION...]
check_alone() {
    local client clients=() most check
    start_server "$@" --max-connections 2 --notice-ms 60000
    local socket=/dev/tcp/${server_address/://}
    most=$(($(open_files) + 2 + 64 + 4)) # the limit, the spare connections, and the server's own

    kill -HUP "$server_pid"
    await "SIGHUP to be logged" grep 'nothing to reload' "$scratch/$1.log"

    while ((${#clients[@]} < 100)); do # two take the places, and the others stay silent too
        exec {client}<>"$socket"
        clients+=("$client")
    done
    says 200 /health &
    check=$!
    while kill -0 "$check" 2>/dev/null; do
        (($(open_files) <= most)) || fail "the connections are not bounded"
    done
    wait "$check" || fail "no health check was answered at the limit"
    says 503 /fast || fail "a request over the limit was not refused"

    kill -TERM "$server_pid"
    await "the health check to fail" says 503 /health
    for client in "${clients[@]}"; do
        exec {client}<&-
    done
    await "a request to be served during the notice" says 200 '/slow?ms=1'
    says 503 /health || fail "the health check passed again"
    kill -KILL "$server_pid" # the end of a notice is tested below
    wait "$server_pid" 2>/dev/null || true
}

echo "A server survives SIGHUP, answers its health check when full, and fails it before it stops"
check_alone alone
check_alone shared --shared 2

give_slow_threads first 1
give_slow_threads second 32
start_server first --deadline-ms 20000 --config "$scratch/first.ini"
first=$server_address first_pid=$server_pid
start_server second --deadline-ms 20000 --notice-ms 0 --config "$scratch/second.ini"
second=$server_address

# nginx cannot listen on port 0, so it takes a port that a server has just been given and let go.
start_server placeholder --notice-ms 0
proxy=$server_address
kill "$server_pid"
wait "$server_pid"

chmod a+rx "$scratch" # for nginx's workers, which give up root
sed -e "s/127.0.0.1:8080/$proxy/; s/127.0.0.1:8081/$first/; s/127.0.0.1:8082/$second/" \
    examples/server/nginx.conf >"$scratch/nginx.conf"
nginx -p "$scratch" -e stderr -c nginx.conf 2>"$scratch/nginx.log" &
nginx_pid=$!
await "nginx to listen" test -s "$scratch/nginx.pid"

# Prints how many lines of nginx's log match.
logged() {
    grep -cE "$1" "$scratch/access.log" || true
}

echo "A refusal is retried on the other server"
for _ in running queued; do
    # As the tenant that nginx will name: another one would be let past the bound.
    get "http://$first/slow?ms=3000" -H 'X-Tenant: 127.0.0.1' >/dev/null &
    fillers+=($!)
done
await "the first server to be full" slow_pool "$first" '.queued == 1'
for _ in 1 2 3 4; do
    get "http://$proxy/slow?ms=1" >>"$scratch/replies" || fail "a refusal reached the client"
done
retried="^200 [0-9a-f]+ $first, $second 503, 200$"
await "nginx to log a retry" grep -E "$retried" "$scratch/access.log"
id=$(grep -E -m1 "$retried" "$scratch/access.log" | cut -d' ' -f2)
grep -q "^$id waited" "$scratch/replies" || fail "nginx's request id did not reach the worker"
echo "  $(logged "$retried") of 4 requests were refused by one server and answered by the other"

echo "A client cannot choose its tenant or its priority"
get "http://$proxy/slow?ms=1" -H 'X-Tenant: chosen' -H 'X-Priority: critical' >/dev/null
slow_pool "$second" '[.busiest_tenants[].name] == ["127.0.0.1"] and .by_priority == []' >/dev/null ||
    fail "the client's own headers reached the server"

echo "SIGTERM under load loses no request"
give_slow_threads first 32
kill -HUP "$first_pid"
await "the reload" slow_pool "$first" '.max_threads == 32'
wrk --threads 1 --connections 24 --duration 20s --timeout 20s "http://$proxy/slow?ms=20" \
    >"$scratch/wrk.log" &
wrk_pid=$!
await "load on the first server" slow_pool "$first" '.completed > 200 and .active > 2'
kill -TERM "$first_pid"
wait "$first_pid" || fail "the first server did not finish its work"
so_far=$(slow_pool "$second" .completed)
await "the second server to carry the load" slow_pool "$second" ".completed > $so_far + 200"
kill -INT "$wrk_pid"
wait "$wrk_pid" "${fillers[@]}"
kill -QUIT "$nginx_pid"
wait "$nginx_pid"

grep -q 'requests in' "$scratch/wrk.log" || fail "wrk gave no report"
! grep -E 'Non-2xx|Socket errors' "$scratch/wrk.log" || fail "clients saw errors"
# A retry would hide a lost request from the client. So each attempt that failed must have been a
# connection that the stopped server never accepted.
! grep -vE 'connect\(\) failed \((111|104):' "$scratch/nginx.log" ||
    fail "the server broke off a request"
(($(logged " $first, $second 502, 200$") > 0)) || fail "nginx never met the stopped server"
echo "  $(logged '^200') requests were answered, $(logged " $first 200$") by the stopped server"
