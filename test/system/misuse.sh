#!/bin/bash
# SPDX-License-Identifier: BSL-1.0
#
# Each common mistake must give one short compiler error that says what to write.
set -euo pipefail
cd "$(dirname "$0")/../.."

compile() {
    g++ -std=c++20 -fsyntax-only -Ilib/include "$@" "test/misuse/$source.cpp"
}

expect() {
    local mistake=$1 advice=$2 output
    if output=$(compile "-D$mistake" 2>&1); then
        echo "$mistake compiles" >&2
        return 1
    fi
    if [[ $output != *"$advice"* ]] || (($(grep -c 'error:' <<<"$output") > 1 || $(wc -l <<<"$output") > 30)); then
        printf '%s: wanted one short error with "%s", but got:\n%s\n' "$mistake" "$advice" "$output" >&2
        return 1
    fi
}

source=only_pool
expect SUBMIT_WITHOUT_ITS_HEADER 'include <spillway/future.hpp>'
expect ASYNC_CALL_WITHOUT_ITS_HEADER 'include <spillway/async.hpp>'

source=mistakes
compile
expect NO_QUEUE 'bounded(n, policy)'
expect TRY_POST_OF_A_NUMBER 'a task takes nothing'
expect SUBMIT_WITH_A_PARAMETER 'a task takes nothing'
expect ASYNC_SUBMIT_OF_A_NUMBER 'a task takes nothing'
expect SPAWN_OF_A_PLAIN_FUNCTION 'takes an asio::awaitable'
expect BOUND_STACKFUL_BODY 'spawn(bind_context(executor)'
expect BOUND_COROUTINE_FUNCTION 'spawn(bind_context(executor)'
expect BOUND_AWAITABLE 'spawn(bind_context(executor)'
for mistake in {TRY_POST,SUBMIT,ASYNC_SUBMIT,SCHEDULE}_OF_A_COROUTINE ASYNC_OFFER_OF_AN_AWAITABLE \
    {SUBMIT,ASYNC_OFFER}_OF_A_COROUTINE_WITH_OPTIONS {HAND_TO,RETRY_WITH}_A_COROUTINE; do
    expect "$mistake" async_spawn
done

# The second error is the one with which config.hpp stops the compiler.
for header in {lib,adapters}/include/spillway/*.hpp; do
    for flag in -std=c++17 -fno-exceptions -fno-rtti; do
        output=$(g++ -std=c++20 $flag -fsyntax-only -I{lib,adapters}/include -include "$header" \
            -xc++ /dev/null 2>&1) || true
        if [[ $output != *'#error "Spillway needs'* ]] || (($(grep -c 'error:' <<<"$output") > 2)); then
            printf '%s, %s: wanted only the #error, but got:\n%s\n' "$header" $flag "$output" >&2
            exit 1
        fi
    done
done
echo "Each mistake gives a short error."
