#!/bin/bash
# SPDX-License-Identifier: BSL-1.0
#
# Runs the small examples, which `b2 examples` has built, and checks what they print.
set -euo pipefail
cd "$(dirname "$0")/../.."

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

run() {
    output=$(timeout 60 "bin/quick/$1" "${@:2}")
}

# Usage: expect LABEL OPERATOR NUMBER, for a line "LABEL: N" of the last run.
expect() {
    if ! test "$(sed -n "s/^$1: //p" <<<"$output")" "$2" "$3"; then
        printf 'Expected "%s" %s %s in:\n%s\n' "$1" "$2" "$3" "$output" >&2
        exit 1
    fi
}

# Usage: expect_error TEXT PROGRAM ARGUMENT...
expect_error() {
    if output=$(timeout 60 "bin/quick/$2" "${@:3}" 2>&1) || [[ $output != *"$1"* ]]; then
        printf 'Expected a failure with "%s", not:\n%s\n' "$1" "$output" >&2
        exit 1
    fi
}

[[ $(bin/quick/hello) == 'got 42 rows' ]]

run caller_runs
expect resized -eq 200
expect 'by the producer' -gt 0
expect 'longest queue' -le 8

run pipeline < <(seq 500 && echo 'not a number')
expect sum -eq 125250
expect skipped -eq 1
expect 'most lines in flight' -le 16
expect 'waits for the slow stage' -gt 0

run spdlog_ids
for logger in direct queued; do
    output+=$'\n'"$logger: $(grep -cE "^$logger \"r-([0-9]+)\" rendering page \\1$" <<<"$output")"
    expect "$logger" -eq 100
done
[[ $output == *'queued "" done'* ]]

books=$scratch/shop.db
for _ in first again; do # the second round offers the same keys, and must pay nothing twice
    run replay "$books" accept 40
    expect kept -gt 0
    run replay "$books" replay
    expect kept -eq 0
    expect paid -eq 40
    expect cents -eq 82000
done
expect_error usage replay "$books"
expect_error COUNT replay "$books" accept many
expect_error 'unable to open' replay "$scratch/missing/shop.db" replay

echo "The examples behave."
