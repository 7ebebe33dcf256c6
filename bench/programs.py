# SPDX-License-Identifier: BSL-1.0
"""Builds the benchmark programs and runs one case. Paths are relative to the project's root."""

import functools
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

OUTPUT = Path("bin/bench")
CONDA = OUTPUT.absolute() / "peers"
CONDA_PEERS = {
    "folly": "-DGLOG_USE_GLOG_EXPORT -lfolly -lglog -lfmt -Wl,--no-as-needed -ljemalloc".split(),
    "taskflow": [],
}

COMPILED_FILE = """
#include <{header}>
#include <boost/asio/post.hpp>
void post_one({pool}& pool, int& counter) {{ boost::asio::post(pool, [&] {{ ++counter; }}); }}
"""
POOL_TYPES = {
    "spillway": {"header": "spillway/pool.hpp", "pool": "spillway::pool"},
    "thread_pool": {"header": "boost/asio/thread_pool.hpp", "pool": "boost::asio::thread_pool"},
}


def call(*command, **options):
    subprocess.run(command, check=True, stdout=sys.stderr, **options)


def program(peer):
    if peer in CONDA_PEERS:
        return OUTPUT / peer
    return Path("bin/release/bench-spillway" if "spillway" in peer else "bin/release/bench-peers")


def can_run(peer):
    return peer not in CONDA_PEERS or program(peer).exists()


def build_conda_peer(peer):
    compiler, source, target = CONDA / "bin/g++", Path(f"bench/external/{peer}.cpp"), program(peer)
    if not compiler.exists():
        if not shutil.which("micromamba"):
            print(f"{peer} is left out: installing it needs micromamba", file=sys.stderr)
            return
        call("micromamba", "create", "--quiet", "--yes", "--prefix", CONDA, "--override-channels",
             "--channel", "conda-forge", "gxx=14", *CONDA_PEERS)
    sources = source, *(Path(f"bench/{name}.hpp") for name in ("harness", "sharing", "workloads"))
    if not target.exists() or any(s.stat().st_mtime > target.stat().st_mtime for s in sources):
        call(compiler, "-std=c++20", "-O3", "-DNDEBUG", "-pthread", "-isystem", CONDA / "include",
             source, "-o", target, f"-L{CONDA}/lib", f"-Wl,-rpath,{CONDA}/lib", *CONDA_PEERS[peer])


def build(peers):
    jdk = ["default-jdk-headless"] if "jdk" in peers and not shutil.which("javac") else []
    call("tools/install-packages", "libtbb-dev", "wrk", *jdk)
    targets = {f"bench//{program(peer).name}" for peer in peers - {"jdk", *CONDA_PEERS}}
    call("b2", "-q", "-j1", "release", *sorted(targets))
    for peer in peers & CONDA_PEERS.keys():
        build_conda_peer(peer)


def pin(case):
    return ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))] if case.pinned else []


def command(case, **overrides):
    return [*pin(case), str(program(case.peer)), *case.words(**overrides)]


@functools.cache
def jvm():
    """It ends when its input closes, with this process."""
    return subprocess.Popen(
        ["java", "-XX:+UseParallelGC", "-Xms1g", "-XX:+AlwaysPreTouch", "bench/external/Jdk.java"],
        stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def ask_jvm(words):
    print(*words, file=jvm().stdin, flush=True)
    lines = []
    while (line := jvm().stdout.readline()) != "\n":
        if not line:
            jvm.cache_clear()
            raise RuntimeError("the JVM ended")
        lines.append(line)
    return lines


def time_compiler(peer):
    start = time.perf_counter_ns()
    call("g++", "-std=c++20", "-O2", "-Ilib/include", "-xc++", "-c", "-", "-o", os.devnull,
         input=COMPILED_FILE.format(**POOL_TYPES[peer]), text=True)
    return time.perf_counter_ns() - start


def measure(case, **overrides):
    """Returns the case's metrics by name."""
    if case.workload == "compile":
        return {"time": time_compiler(case.peer)}
    if case.peer == "jdk":
        lines = ask_jvm(case.words(**overrides))
    else:
        done = subprocess.run(command(case, **overrides), capture_output=True, text=True, timeout=30)
        if done.returncode != 0:
            raise RuntimeError(f"exit status {done.returncode}: {done.stderr.strip()}")
        lines = done.stdout.splitlines()
    return {metric: float(value) for metric, value in map(str.split, lines)}


def profile(case, ms):
    call("tools/install-packages", "linux-perf")
    data = OUTPUT / "perf.data"
    call("perf", "record", "--quiet", "--output", data, *command(case, ms=ms))
    subprocess.run(["perf", "report", "--stdio", "--input", data, "--sort", "comm,symbol",
                    "--percent-limit", "0.7"], check=True)
