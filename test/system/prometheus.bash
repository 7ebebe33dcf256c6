# SPDX-License-Identifier: BSL-1.0
#
# For scripts that have a real Prometheus scrape the example server. Source common.bash first.

tools/install-packages curl jq
use_unpacked prometheus

# Usage: start_prometheus RULES-FILE
# Has it scrape $server_address, and sets $api.
start_prometheus() {
    cat >"$scratch/prometheus.yml" <<END
global: {scrape_interval: 500ms, evaluation_interval: 500ms}
rule_files: ['$1']
scrape_configs:
  - job_name: example
    static_configs: [{targets: ['$server_address']}]
END
    prometheus --config.file="$scratch/prometheus.yml" --storage.tsdb.path="$scratch/data" \
        --web.listen-address=127.0.0.1:0 >"$scratch/prometheus.log" 2>&1 &
    await "Prometheus to listen" grep 'msg="Listening on"' "$scratch/prometheus.log"
    api=http://$(sed -n 's/.*msg="Listening on" address=//p' "$scratch/prometheus.log")/api/v1
}

# Usage: labels_are LABEL QUERY VALUE...
labels_are() {
    get "$api/query" --data-urlencode "query=$2" |
        jq -e --arg key "$1" '[.data.result[].metric[$key]] | sort == ($ARGS.positional | sort)' \
            --args "${@:3}"
}
