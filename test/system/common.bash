# SPDX-License-Identifier: BSL-1.0
#
# For scripts that run the example server among other processes, all on loopback.
# Sets $scratch to a folder, and on exit removes it and ends the processes that the script started.

export LC_ALL=C no_proxy=127.0.0.1
scratch=$(mktemp -d)

clean_up() {
    local running
    mapfile -t running < <(jobs -pr)
    ((${#running[@]} == 0)) || kill "${running[@]}" 2>/dev/null || true
    wait
    rm -rf "$scratch"
}
trap clean_up EXIT

fail() {
    tail -n 15 "$scratch"/*.log >&2 || true
    echo "FAILED: $*" >&2
    exit 1
}

# Usage: await WHAT COMMAND...
await() {
    local what=$1 deadline=$((SECONDS + 30))
    shift
    until "$@" >/dev/null 2>&1; do
        ((SECONDS < deadline)) || fail "timed out waiting for $what"
        sleep 0.1
    done
}

# Usage: start_server NAME [OPTION...]
# Starts $server_program on a free port, and sets $server_pid and $server_address.
start_server() {
    local log=$scratch/$1.log
    "${server_program:-bin/quick/server}" --port 0 "${@:2}" >"$log" 2>&1 &
    server_pid=$!
    await "the server to listen" grep '^listening on' "$log"
    server_address=$(sed -n 's|^listening on http://||p' "$log")
}

get() {
    curl --silent --show-error --fail --max-time 10 "$@"
}

# Usage: use_unpacked PACKAGE
# Puts a Debian package's programs on the PATH without installing it. Installing a server would
# enable its service, and that listens on every interface.
use_unpacked() {
    local root=$PWD/bin/packages/$1
    if [[ ! -d $root ]]; then
        (cd "$scratch" && apt-get download -qq "$1" && dpkg-deb --extract "$1"_*.deb "$1")
        mkdir -p bin/packages
        mv "$scratch/$1" "$root"
    fi
    PATH=$root/usr/bin:$root/usr/sbin:$PATH
}
