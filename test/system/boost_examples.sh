#!/bin/bash
# SPDX-License-Identifier: BSL-1.0
#
# Ports copies of Boost's own example programs as docs/migrating-from-asio.md says, and runs them.
# The only other edits bind the servers to a free loopback port, and shorten the actors' race.
set -euo pipefail
cd "$(dirname "$0")/../.."
tools/install-packages libboost1.81-doc curl wrk iproute2 python3-websocket
jobs=${JOBS:-$(nproc)}
root=$PWD
asio=/usr/share/doc/libboost1.81-doc/examples/libs/asio/example
beast=/usr/share/doc/libboost1.81-doc/examples/libs/beast/example

b2 -j"$jobs" -q -d0 test//shared-core
work=$(mktemp -d)
server=
trap '[[ -z $server ]] || kill "$server"; rm -rf "$work"' EXIT
cd "$work"

fail() {
    echo "$*" >&2
    exit 1
}

# edit FILE SCRIPT...: applies each sed script, and fails if one changes nothing.
edit() {
    local file=$1 script
    for script in "${@:2}"; do
        sed -E -i.before "$script" "$file"
        ! cmp -s "$file" "$file.before" || fail "'$script' does not apply to $file"
    done
}

# Porting.

cp $beast/http/server/{async,awaitable}/*.cpp $beast/websocket/server/async/*.cpp .
for file in *.cpp; do
    edit "$file" 's/net::io_context ioc\{threads\}/spillway::pool ioc(threads, spillway::held)/' \
        '/std::vector<std::thread> v;/,/\}\);/d'
done

cp -r $asio/cpp03/http/server3 .
edit server3/server.hpp 's/boost::asio::io_context io_context_/spillway::pool io_context_/'
edit server3/server.cpp 's/signals_\(io_context_\)/io_context_(thread_pool_size, spillway::held), &/' \
    '/std::vector<.*> threads;/,/->join\(\)/c io_context_.run();'
printf '#include "%s"\n' server3/*.cpp >http_server3.cpp

cp $asio/cpp20/coroutines/{echo,chat}_server.cpp .
for file in {echo,chat}_server.cpp; do
    edit "$file" 's/boost::asio::io_context (io_context\(1)/spillway::pool \1, spillway::held/' \
        's/\{tcp::v4\(\), \w+\}/{boost::asio::ip::address_v4::loopback(), 0}/'
done

for file in $(grep -l thread_pool $asio/cpp14/executors/*.cpp); do
    cp "$file" .
    edit "${file##*/}" 's/using boost::asio::(\w*thread_pool);/using \1 = spillway::pool;/'
done
edit actor.cpp 's/num_hops = [0-9]+/num_hops = 200000/'

# Building. The precompiled header also stands for the line that includes the pool.

printf '#include <%s>\n' boost/asio.hpp boost/beast/{core,http,websocket}.hpp iostream random \
    spillway/pool.hpp >common.hpp
compile=(g++ -std=c++20 -O0 -w -pipe -pthread -I"$root/lib/include")
"${compile[@]}" common.hpp
printf '%s\n' websocket*.cpp http*.cpp [!wh]*.cpp | sed 's/\.cpp$//' |
    xargs -P"$jobs" -I{} "${compile[@]}" -include common.hpp {}.cpp -o {} -fuse-ld=gold \
        "$root/bin/quick/libspillway.so" -Wl,-rpath,"$root/bin/quick" -lboost_thread

# Running.

# serve WORKERS PROGRAM ARGUMENT...: sets $server and $port, once the pool's workers are up.
serve() {
    echo "$2"
    "./$2" "${@:3}" >server.log 2>&1 &
    server=$!
    for _ in {1..400}; do
        port=$(ss -Hltnp | sed -nE "s/.* 127\.0\.0\.1:([0-9]+) .*pid=$server,.*/\1/p")
        [[ $port && $(cat /proc/$server/task/*/comm | grep -c '^pool-') == "$1" ]] && return
        sleep 0.05
    done
    fail "$2 does not listen with $1 workers: $(<server.log)"
}

# finish STATUS: sends SIGTERM. A server that handles it exits with 0, and the others with 143.
finish() {
    local status=0
    kill "$server"
    wait "$server" || status=$?
    server=
    ((status == $1)) || fail "The server exited with $status: $(<server.log)"
    ! grep "^spillway:" server.log || fail "The pool reported an error"
}

get() {
    curl --silent --show-error --noproxy '*' --max-time 20 "${@:2}" "http://127.0.0.1:$port/$1"
}

check_http() {
    get large.bin | cmp - site/large.bin
    [[ $(get missing --output /dev/null --write-out '%{http_code}') == 404 ]] || fail "No 404"
    wrk --threads 1 --connections 16 --duration 1s --timeout 20s "$@" \
        "http://127.0.0.1:$port/index.html" >wrk.log
    grep -Eq '^ +[1-9][0-9]* requests in' wrk.log && ! grep -q Non-2xx wrk.log || fail "$(<wrk.log)"
    get index.html | cmp - site/index.html
}

client() {
    /usr/bin/python3 "$root/test/system/boost_clients.py" "$1" "$port"
}

# prints PATTERN INPUT PROGRAM ARGUMENT...
prints() {
    local output
    echo "$3"
    output=$(printf "$2" | timeout 60 "./$3" "${@:4}" 2>&1)
    [[ $output == $1 ]] || fail "$3 printed: $output"
}

mkdir site
seq 300000 >site/large.bin
echo '<p>Hello</p>' >site/index.html

for program in http_server_async http_server_awaitable; do
    serve 4 $program 127.0.0.1 0 site 4
    check_http
    ! grep 'Socket errors' wrk.log || fail "$program lost connections"
    finish 143
done

serve 4 http_server3 127.0.0.1 0 4 site
check_http
finish 0

serve 4 websocket_server_async 127.0.0.1 0 4
client websocket
finish 143

serve 1 echo_server
client echo
finish 0

serve 1 chat_server 0
client chat
finish 0

prints '' '' actor
prints 'Enter a line: Line: one' 'one\n' async_1
prints $'Enter text*\nLines:\none\ntwo' 'one\ntwo\n\n' async_2
prints 'balance = 10' '' bank_account_1
prints 'balance = 10' '' bank_account_2
prints 'sort took * microseconds' '' fork_join 200000
prints $'0: FIRST LINE\n1: THIRD LINE' 'first line\ntwo\nthird line\n' pipeline
