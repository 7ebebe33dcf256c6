#!/bin/bash
# SPDX-License-Identifier: BSL-1.0
#
# Three kinds of work share a pool of the example server. Searches overload it, an export is stuck,
# and queries only suffer. The log, the live page and a real Prometheus must each blame the right one.
set -euo pipefail
cd "$(dirname "$0")/../.."
# shellcheck source=/dev/null
source test/system/common.bash
# shellcheck source=/dev/null
source test/system/prometheus.bash
tools/install-packages chromium python3 wrk

printf '[%s]\ncore_threads = 4\nqueue = 4\nwhen_full = reject\n' slow cpu >"${scratch:?}/pools.ini"
start_server server --config "$scratch/pools.ini" --deadline-ms 600000 --stuck-ms 3000 --notice-ms 0
sed 's/\(longest_running_seconds >\) 60$/\1 3/' adapters/alerts/spillway.yml >"$scratch/rules.yml"
start_prometheus "$scratch/rules.yml"

# Usage: load TARGET CLIENTS PAUSE-MS
load() {
    wrk --threads 1 --connections "$2" --duration 2m --script tools/demo.lua \
        "http://${server_address:?}$1" -- "$3" >/dev/null &
}

curl --silent --max-time 120 -H 'X-Request-Id: the-one' "http://$server_address/export?ms=600000" &
load '/slow?ms=1' 2 20
load '/search?ms=100' 2 1
await "the export to be named in the log" grep -F \
    'error: [the-one] (export) pool "slow": stuck_task raised: "export" has run for' "$scratch/server.log"

load '/search?ms=100' 12 100
await "the searches to be blamed in the log" \
    grep 'pool "slow": refusals raised: .*most worker time went to "search"$' "$scratch/server.log"

python3 -B test/system/live_page/culprits.py "http://$server_address/pools"

await "Prometheus to name the export" \
    labels_are label 'ALERTS{alertname="SpillwayTaskStuck", alertstate="firing"}' export
blames_the_searches() {
    get "${api:?}/alerts" | jq -e '.data.alerts[] | select(.labels.alertname == "SpillwayRefusing")
        | .annotations.description | startswith("The busiest label is search,")'
}
await "Prometheus to blame the searches" blames_the_searches
await "queries to be refused too" labels_are label 'spillway_label_refused_tasks_total > 0' query search

grep -E '(stuck_task|refusals) raised' "$scratch/server.log"
get "$api/alerts" | jq -r '.data.alerts[] | select(.state == "firing") | [.annotations[]] | join(" ")'
