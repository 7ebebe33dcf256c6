#!/bin/bash
# SPDX-License-Identifier: BSL-1.0
#
# Runs examples/postgres, which `b2 examples` has built, against a cluster of its own.
set -euo pipefail
cd "$(dirname "$0")/../.."
[[ ${1:-} == --in-cluster ]] || exec tools/with-postgres test/system/postgres.sh --in-cluster
postmaster=$(head -n 1 "${PGHOST:?}/data/postmaster.pid")

# shellcheck source=/dev/null
source test/system/common.bash

frozen=()
freeze() {
    frozen=("$@")
    kill -STOP "$@"
}
thaw() {
    ((${#frozen[@]} == 0)) || kill -CONT "${frozen[@]}"
    frozen=()
}
trap 'thaw; clean_up' EXIT

answers=${scratch:?}/answers.log
mkfifo "$scratch/requests"
bin/quick/postgres <"$scratch/requests" >"$answers" 2>"$scratch/errors.log" &
example=$!
exec {requests}>"$scratch/requests"

# Longer than `await` waits, so whatever arrives under it did not wait for the deadline.
patient=100000
sent=0

send() {
    echo "$1" >&"$requests"
    sent=$((sent + 1))
}

# Usage: receive NUMBER; sets $answer.
receive() {
    await "answer $1" grep "^$1: " "$answers"
    answer=$(sed -n "s/^$1: //p" "$answers")
}

# Usage: expect REQUEST PATTERN
# A slow machine may keep a request queued past the bound. It has not run then, so it is repeated.
expect() {
    for _ in {1..50}; do
        send "$1"
        receive $sent
        [[ $answer == busy ]] || break
    done
    [[ $answer =~ ^$2$ ]] || fail "'$1' gave '$answer', not '$2'"
}

sql() { psql --no-psqlrc --quiet --tuples-only --no-align --command "$1"; }
sessions="pg_stat_activity where application_name = 'spillway-example'"
backends() { sql "select pid from $sessions"; }
is_sleeping() { [[ $(sql "select pid from $sessions and wait_event = 'PgSleep'") ]]; }
is_all_idle() { [[ $(sql "select bool_and(state = 'idle') from $sessions") == t ]]; }
drop_connections() { sql "select pg_terminate_backend(pid, 30000) from $sessions" >/dev/null; }

echo "Workers keep their connections"
for _ in {1..8}; do
    expect "$patient;select pg_backend_pid()" '[0-9]+'
    echo "$answer" >>"$scratch/used"
done
(($(sort -u "$scratch/used" | wc -l) <= 4)) || fail "too many connections for 8 requests in turn"
if grep -vxFf <(backends) "$scratch/used"; then fail "those connections were closed"; fi

echo "Parameters are not SQL, and errors arrive at once as themselves"
expect "$patient;select \$1::text || \$2;it's ' or;--" "it's ' or--"
expect "$patient;select 1 / \$1::int;0" 'failed: ERROR:  division by zero'
expect 'select 1' 'failed: expected MILLISECONDS.*'

echo "A query ends at its deadline, and its connection stays"
before=$(backends)
send '1000;select pg_sleep(100)'
await "the query to start" is_sleeping
receive $sent
[[ $answer == 'deadline exceeded' ]] || fail "a late query gave '$answer'"
await "the query to go" is_all_idle
if grep -vxFf <(backends) <<<"$before"; then fail "those connections were closed"; fi

# A frozen backend gets the signal before it reads the query, and so ignores it.
echo "A cancel that overtakes its query is repeated"
mapfile -t pids < <(backends)
processes=("${pids[@]/#//proc/}")
freeze "${pids[@]}"
expect '300;select pg_sleep(100), 1 as overtaken' 'deadline exceeded'
await "a pending SIGINT" grep -E '^ShdPnd:.*[2367abef]$' "${processes[@]/%//status}"
thaw
await "the query to be cancelled" grep 'STATEMENT: .*overtaken' "$PGHOST/server.log"
await "the query to go" is_all_idle

# PQcancel blocks for as long as the postmaster is frozen.
echo "A cancel that blocks holds up no I/O, and misses the next query"
freeze "$postmaster"
expect '300;select pg_sleep(0.6)' 'deadline exceeded'
has_ended() { ! grep -qa SELECT "${processes[@]/%//cmdline}"; }
await "the query to end by itself" has_ended
send "$patient;select 'spared' from pg_sleep(0.5)"
next=$sent
expect '0;select 1' 'deadline exceeded'
thaw
receive $next
[[ $answer == spared || $answer == busy ]] || fail "the next query gave '$answer'"

echo "Dropped connections are replaced"
drop_connections
for _ in {1..3}; do expect "$patient;select 42" 42; done

echo "A statement that loses its connection is not sent again"
sql 'create sequence runs'
expect "$patient;select nextval('runs'), pg_terminate_backend(pg_backend_pid()), pg_sleep(100)" \
    'failed: .*terminating connection.*'
expect "$patient;select last_value from runs" 1

echo "An open transaction does not reach the next request"
expect "$patient;begin read only" BEGIN
expect "$patient;show transaction_read_only" off

exec {requests}>&-
wait $example || fail "the example ended with status $?"
if grep stopped "$scratch/errors.log"; then fail "a cancelled query was reported as an error"; fi

echo "A parameter is never cut short"
answer=$(printf '%s;select %s::text;a\0b\n' $patient "\$1" | timeout 30 bin/quick/postgres)
[[ $answer == *'zero byte' ]] || fail "got '$answer'"

echo "With no server, a request fails cleanly"
answer=$(PGHOST=$scratch timeout 30 bin/quick/postgres <<<"$patient;select 1")
[[ $answer == "1: failed: connection to server on socket \"$scratch/"* ]] || fail "got '$answer'"

echo "The PostgreSQL example behaves."
