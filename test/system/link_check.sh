#!/bin/bash
# SPDX-License-Identifier: BSL-1.0
#
# A file that is compiled with another Boost or other Asio macros than the library must not link,
# and the error must name the cause. For another compiler or Boost, set CXX.
set -euo pipefail
cd "$(dirname "$0")/../.."
root=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

cxx=("${CXX:-g++}" -std=c++20 -w -pthread -fPIC -fvisibility=hidden -ffunction-sections
    -fdata-sections -I"$root/lib/include")

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

find "$root/lib/src" -name '*.cpp' -printf '#include "%p"\n' | sort >library.cpp
"${cxx[@]}" -I"$root/lib/src" -c library.cpp
ar rcs libspillway.a library.o
"${cxx[@]}" -shared library.o -o libspillway.so -lboost_thread

# Nothing uses other.cpp, so the optimiser and the linker drop all of it that they may.
printf '#include <spillway/pool.hpp>\nint main() { spillway::pool(1).join(); }\n' >main.cpp
printf '#include <spillway/pool.hpp>\nvoid unused() { spillway::pool(1).join(); }\n' >other.cpp
"${cxx[@]}" -O2 -flto -c main.cpp

# Usage: link_with LIBRARY
link_with() {
    "${cxx[@]}" -O2 -flto -Wl,--gc-sections main.o other.o "$work/$1" -lboost_thread -o program
}

# Usage: accepted FLAG...
accepted() {
    local library
    "${cxx[@]}" -O2 -flto -c other.cpp "$@"
    for library in libspillway.{a,so}; do
        link_with "$library" || fail "$* does not link to $library"
        timeout 60 ./program
    done
}

# Usage: refused 'CAUSE...' FLAG...
refused() {
    local library output cause
    "${cxx[@]}" -O2 -flto -c other.cpp "${@:2}"
    for library in libspillway.{a,so}; do
        if output=$(link_with "$library" 2>&1); then
            fail "${*:2} links to $library"
        fi
        for cause in $1; do
            [[ $output == *"library_differs_in_$cause("* ]] || fail "${*:2} does not name $cause: $output"
        done
    done
}

mkdir -p another/boost
printf '#include_next <boost/version.hpp>\n#undef BOOST_VERSION\n#define BOOST_VERSION 108199\n' \
    >another/boost/version.hpp

accepted -DBOOST_ASIO_NO_DEPRECATED -DNDEBUG -include boost/asio.hpp

# The linker names every cause, so one file tries them all.
macros=(BOOST_ASIO_{ENABLE_HANDLER_TRACKING,HAS_IO_URING,NO_TS_EXECUTORS,DISABLE_VISIBILITY})
refused "BOOST_VERSION BOOST_ASIO_HAS_EPOLL BOOST_ASIO_RECYCLING_ALLOCATOR_CACHE_SIZE ${macros[*]}" \
    -Ianother -DBOOST_ASIO_DISABLE_EPOLL -DBOOST_ASIO_RECYCLING_ALLOCATOR_CACHE_SIZE=8 "${macros[@]/#/-D}"
echo "Each mismatch is a link error that names its cause."
