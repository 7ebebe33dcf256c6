# SPDX-License-Identifier: BSL-1.0
"""Usage: states.py SERVER-PROGRAM. Checks what the live page shows in each state of the pools."""

import json
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import closing
from pathlib import Path
from typing import Any

from browser import PATIENCE_SECONDS, Browser
from probes import PROBES

NEVER_MS = 3_600_000
HOSTILE = "</script><img src=x onerror=alert(1)>"


class Server:
    def __init__(self, program: str) -> None:
        self.program = program
        self.process: subprocess.Popen[str] | None = None
        # Bound but not listening, so that nobody else gets the port while the server is down.
        self.claim = socket.socket()
        self.claim.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.claim.bind(("127.0.0.1", 0))
        self.port = self.claim.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}/admin/"

    def start(self, raise_ms: int = NEVER_MS, clear_ms: int = NEVER_MS) -> None:
        """By default an alert stays, and none comes from a slow machine."""
        self.close()
        self.process = subprocess.Popen([self.program, *map(str, (self.port, raise_ms, clear_ms))],
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.await_ready()

    def close(self) -> None:
        if self.process:
            self.process.kill()
            self.process.communicate()
            self.process = None

    def await_ready(self) -> None:
        assert self.process and self.process.stdout
        assert self.process.stdout.readline() == "ready\n"

    def do(self, pool: str, *commands: str) -> None:
        assert self.process and self.process.stdin
        for command in commands:
            print(command, json.dumps(pool), file=self.process.stdin, flush=True)
            self.await_ready()

    def await_history(self, text: str) -> None:
        """Waits, without the page, until the first pool's history has that in it."""
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            with opener.open(self.url + "stats?history=1", timeout=PATIENCE_SECONDS) as reply:
                pool: Any = json.load(reply)["pools"][0]
            if text in json.dumps(pool):
                return
            assert time.monotonic() < deadline, f"no {text} in {pool}"
            time.sleep(0.03)


def visit(page: Browser, server: Server, case: str, width: int = 1280, height: int = 2000) -> None:
    page.open(f"{server.url}pools?{case}", width, height)
    page.evaluate(PROBES)


def each_verdict(page: Browser, server: Server) -> None:
    server.start()
    server.do("calm", "wait")
    visit(page, server, "verdicts")
    page.expect("badge('calm') === 'ok' && document.title === 'Spillway pools'")
    page.expect("text('#trouble') + text('#health') === ''")
    page.expect("part('calm', '.limits').includes('when full: wait_for_room_up_to 250 ms')")
    page.expect("part('calm', '.limits').includes('tasks expire after 600 s')")

    server.do("spilling", "spill", "hold", "offer")
    server.do("lending", "caller_runs", "hold", "post", "post", "post")
    server.do(HOSTILE, "reject", "hold", "offer")
    name = json.dumps(HOSTILE)
    page.expect("badge('spilling') === 'spills' && badge('lending') === 'caller_runs'")
    page.expect(f"badge({name}) === 'refusals' && document.title.startsWith({name})")
    page.expect(f"text('#trouble').startsWith({name}) && part({name}, '.shares').includes({name})")
    page.expect(f"rows({name}, 'Label').some(row => row[0].startsWith({name}))")
    page.expect(f"rows({name}, 'Running')[0][0].startsWith({name})")
    page.expect("document.images.length === 0 && text('#health') === ''")

    server.do("shut", "reject", "close")
    server.do("halted", "reject", "stop")
    server.do("sick", "reject")
    page.expect("badge('shut') === 'closed' && badge('halted') === 'stopped'")
    page.expect("badge('sick') === 'unhealthy' && text('#health').includes('503')")
    page.expect("text('#trouble').endsWith('and 3 more') && badge('calm') === 'ok'")

    for pool in ("shut", "halted", "sick"):
        server.do(pool, "destroy")
    page.expect("!section('shut') && text('#status').startsWith('4 pools') && !text('#health')")


def a_stuck_pool_among_many_on_a_phone(page: Browser, server: Server) -> None:
    server.start(raise_ms=200, clear_ms=0)
    for number in range(40):
        server.do(f"idle-{number}", "reject")
    server.do("last", "reject", "hold")
    visit(page, server, "phone", 360, 640)
    page.expect("badge('last') === 'stuck_task, high_utilisation'")
    page.expect("document.title.startsWith('last: stuck_task')")
    page.expect("!isOnScreen(section('last').querySelector('h2'))")
    page.expect("document.documentElement.scrollWidth <= innerWidth")
    page.evaluate("document.querySelector('#trouble button').click()")
    page.expect("isOnScreen(section('last').querySelector('h2'))")
    page.expect("isOnScreen(document.querySelector('#trouble button'))")
    page.expect("part('last', '.marks').includes('stuck_task raised: \"last')")
    label = json.dumps(r'last"\x0a\xff')
    page.expect(f"text('#trouble').startsWith('last: stuck_task (' + {label} + ')')")
    page.expect(f"part('last', 'tr.stuck td') === {label}")
    page.expect("rows('last', 'Running')[0][2] > 0 && rows('last', 'Label')[0][1] > 0.9")
    page.expect("[...section('last').querySelectorAll('table')].every(isOnScreen)")


def labels_a_pause_and_a_pool_that_only_serves_io(page: Browser, server: Server) -> None:
    server.start()
    server.do("db", "reject", "label")
    server.do("io", "reject", "tick")
    visit(page, server, "labels")
    page.expect("rows('db', 'Label').every(row => row[1] === '0.00')")  # all that was before
    server.do("db", "label", "pause")
    page.expect("rows('db', 'Label')[0][0] === 'heavy' && rows('db', 'Label')[0][1] > 0")
    page.expect("rows('db', 'Label')[0][3] > 0 && rows('db', 'Label')[7][0] === 'and 14 more'")
    page.expect("badge('db') === 'paused' && document.title.startsWith('db: paused')")
    page.expect("part('db', '.marks').includes('paused')")
    server.do("db", "resume")
    page.expect("badge('db') === 'ok' && part('db', '.marks').includes('resumed')")
    page.expect("/I.O [1-9]/.test(part('io', '.charts')) && !part('db', '.charts').includes('I/O')")
    page.expect("part('io', '.totals').includes('I/O handlers')")


def an_overload_that_is_over_and_then_a_restart(page: Browser, server: Server) -> None:
    server.start(clear_ms=1000)
    server.do("db", "reject")
    server.await_history("samples")
    server.do("db", "hold", "offer", "release", "resize")
    server.await_history("refusals cleared")
    visit(page, server, "history")
    page.evaluate("span.value = '1'; span.dispatchEvent(new Event('change'))")
    page.expect("badge('db') === 'ok' && hasShading('db')")
    page.evaluate("span.value = '60'")
    for mark in ("refusals raised", "refusals cleared", "max_threads 1 to 4",
                 "max_queue_time 600s to 5s, permits 10000 to 7"):
        page.expect(f"part('db', '.marks').includes('{mark}')")
    page.expect("cards.get('db').samples.some(sample => sample.refused > 0)")

    # A legend has a p99 only if the latest sample has a wait.
    page.evaluate("""var db = cards.get('db'), legendWith = sample => {
        draw({...db, samples: [sample]});
        return part('db', '.charts');
    }, waited = db.samples.find(sample => sample.p99 !== null)""")
    page.expect(r"/p99 \u2264 \d/.test(legendWith(waited))")
    page.expect("legendWith({...waited, p99: 50, isPastBounds: true}).includes('p99 > 50 s')")

    server.close()
    page.expect("badge('db') === 'unknown' && document.title.startsWith('No contact')")
    page.expect("text('#status').startsWith('No contact') && part('db', '.charts').includes('ran -')")

    server.start()
    server.do("db", "reject", "post")
    page.expect("badge('db') === 'ok' && document.title === 'Spillway pools'")
    page.expect("part('db', '.marks').includes('restarted')")
    page.expect("part('db', '.marks').includes('refusals raised')")
    page.expect("db.samples.every(sample => Object.values(sample).every(value => value >= 0))")
    page.expect("db.samples.filter((each, i) => i > 0 && !follows(db.samples[i - 1], each)).length"
                " === 1")


def main() -> None:
    with (tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
          closing(Server(sys.argv[1])) as server, closing(Browser(Path(scratch))) as page):
        for case in (each_verdict, a_stuck_pool_among_many_on_a_phone,
                     labels_a_pause_and_a_pool_that_only_serves_io,
                     an_overload_that_is_over_and_then_a_restart):
            started = time.monotonic()
            case(page, server)
            assert not page.exceptions, page.exceptions
            print(f"{case.__name__}: passed in {time.monotonic() - started:.1f} s", flush=True)


if __name__ == "__main__":
    main()
