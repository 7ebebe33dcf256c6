#!/bin/bash
# SPDX-License-Identifier: BSL-1.0
#
# promtool accepts the metrics and the rules, a real Prometheus scrapes the example server, awkward
# names of pools and tenants reach it as text, and overload fires an alert from the shipped rules.
set -euo pipefail
cd "$(dirname "$0")/../.."
source test/system/common.bash
source test/system/prometheus.bash
tools/install-packages wrk

rules=$PWD/adapters/alerts/spillway.yml
promtool check rules --lint-fatal "$rules"
promtool test rules test/system/alerts.test.yml

awkward='a"b\c</script><img src=x>'
# With so few threads, no limit that the pool chooses can carry the load below.
sed 's/^max_threads = .*/max_threads = 8/' examples/server/pools.ini >"$scratch/pools.ini"
printf '[%s]\nqueue = unbounded\n' "$awkward" $'\xfe' $'\xff' >>"$scratch/pools.ini"
start_server server --config "$scratch/pools.ini"

for tenant in "$awkward" $'\xfe' $'\xff' '\xff'; do
    get "http://$server_address/cpu?n=9" -H "X-Tenant: $tenant" -H 'X-Priority: high' >/dev/null
done

# The age of a task is published only while one runs.
curl --silent --max-time 60 "http://$server_address/export?ms=60000" >/dev/null &
scrape_a_running_task() {
    get "http://$server_address/metrics" >"$scratch/metrics"
    grep 'longest_running_seconds{name="slow",label="export"}' "$scratch/metrics"
}
await "a running task" scrape_a_running_task
kill $!
promtool check metrics <"$scratch/metrics"
for metric in $(grep -v '^#' "$rules" | grep -oE '\b(executor|spillway)_[a-z_]+' | sort -u); do
    grep -q "^$metric{" "$scratch/metrics" || fail "the rules use $metric, which is not published"
done

start_prometheus "$rules"

names_are() {
    labels_are name "$@"
}

replaced=$'\xef\xbf\xbd'
await "a scrape of every pool" \
    names_are executor_pool_max_threads io slow cpu "$awkward" "$replaced" "$replaced#2"
await "a series for each tenant" labels_are tenant 'spillway_tenant_worker_seconds_total > 0' \
    'a"b\\c</script><img src=x>' '\xfe' '\xff' '\\xff'
await "priorities only where they are used" names_are 'sum by (name) (spillway_priority_queued_tasks)' cpu
await "an idle server to have no alert" names_are ALERTS # one sample may catch it busy

wrk --threads 1 --connections 100 --duration 2s -H 'X-Tenant: noisy' -H 'X-Priority: low' \
    "http://$server_address/slow" >"$scratch/wrk.log"
await "the alert" names_are 'ALERTS{alertname="SpillwayRefusing", alertstate="firing"}' slow
await "the refused tenant" labels_are tenant 'spillway_tenant_refused_tasks_total > 0' noisy
await "the refused priority" labels_are priority 'spillway_priority_refused_tasks_total > 0' low
await "the bound in time" names_are 'spillway_queue_max_wait_seconds < Inf' slow
await "the limit to have risen" \
    names_are 'max_over_time(spillway_thread_limit[1m]) > min_over_time(spillway_thread_limit[1m])' slow
await "a quantile of the waits" \
    names_are 'histogram_quantile(0.99, rate(executor_idle_seconds_bucket{name="slow"}[1m])) > 0' slow
get "$api/alerts" | jq -r '.data.alerts[] | select(.state == "firing") | .annotations.summary'
