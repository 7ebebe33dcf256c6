# SPDX-License-Identifier: BSL-1.0
"""Builds and starts bench-overload. Paths are relative to the project's root."""

import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from contenders import Contender
from scenarios import TICK, Scenario

OUTPUT = Path("bin/bench")
PROGRAM = Path("bin/release/bench-overload")
CLASSES = OUTPUT / "classes"

Settings = dict[str, object]


def build(with_jdk: bool) -> None:
    jdk = ["default-jdk-headless"] if with_jdk and not shutil.which("javac") else []
    commands = [["tools/install-packages", "libpq-dev", *jdk],
                ["b2", "-q", "-j1", "release", "unity=on", f"bench//{PROGRAM.name}"]]
    if with_jdk:
        commands.append(["javac", "-d", str(CLASSES), "bench/overload/JdkPool.java"])
    for command in commands:
        subprocess.run(command, check=True, stdout=sys.stderr)


def can_run(contender: Contender) -> bool:
    return contender.kind != "jdk" or bool(shutil.which("java") and CLASSES.exists())


def settings(scenario: Scenario, contender: Contender, rate: float, seed: int) -> Settings:
    def of_phases(field: str) -> str:
        return ",".join(str(getattr(phase, field)) for phase in scenario.phases)

    copied = "dependency variation patience dear_factor slots knee thrash hot_rows".split()
    return {
        **{name: getattr(scenario, name) for name in copied},
        "ends": of_phases("end"), "costs": of_phases("cost"),
        "dear_shares": of_phases("dear_share"), "rate": rate, "seed": seed, "tick": TICK,
        "contender": contender.kind, "threads": contender.threads, "queue": contender.threads,
        "windowed": int(contender.windowed), "class_path": CLASSES,
    }


def run_together(runs: list[Settings]) -> list[str | int]:
    """Starts a process for each, and lets them go when all are ready. Returns what each printed,
    or its exit status if it failed."""
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="overload."))
        processes = []
        for number, run in enumerate(runs):
            words = [f"{name}={value}" for name, value in run.items()]
            process = stack.enter_context(subprocess.Popen(
                [str(PROGRAM), *words, f"socket_path={folder}/{number}"],
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
            stack.callback(process.kill)
            processes.append(process)

        ready = [each for each in processes if each.stdout and each.stdout.readline()]
        for process in ready:
            print("start", file=process.stdin, flush=True)
        outputs = [process.communicate()[0] for process in processes]
    return [process.returncode or output for process, output in zip(processes, outputs)]
