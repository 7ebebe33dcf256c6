# SPDX-License-Identifier: BSL-1.0
"""Drives a headless Chromium through its DevTools pipe, which needs no driver and opens no port."""

import json
import os
import subprocess
import time
from pathlib import Path
from typing import Any

PATIENCE_SECONDS = 60

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--no-proxy-server",
         "--disable-dev-shm-usage", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
         "--remote-debugging-pipe"]


class Browser:
    def __init__(self, scratch: Path) -> None:
        command = [os.environ.get("CHROMIUM", "chromium"), *FLAGS, f"--user-data-dir={scratch}"]
        if os.geteuid() == 0:  # it will not start as root otherwise
            command.append("--no-sandbox")
        self.log = scratch / "chromium.log"
        with self.log.open("wb") as log:
            # Chromium reads descriptor 3 and writes 4.
            self.process = subprocess.Popen(
                ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh", *command],
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, bufsize=0)
        self.unread = b""
        self.last_id = 0
        self.session: dict[str, str] = {}
        self.exceptions: list[object] = []
        tab = self.call("Target.createTarget", url="about:blank")["targetId"]
        self.session = self.call("Target.attachToTarget", targetId=tab, flatten=True)
        self.call("Runtime.enable")

    def close(self) -> None:
        assert self.process.stdin
        self.process.stdin.close()  # at which it ends, with its children
        try:
            self.process.wait(PATIENCE_SECONDS)
        finally:
            self.process.kill()

    def receive(self) -> Any:
        assert self.process.stdout
        while b"\0" not in self.unread:
            more = self.process.stdout.read(1 << 16)
            if not more:
                raise RuntimeError("Chromium has ended:\n" + self.log.read_text())
            self.unread += more
        message, self.unread = self.unread.split(b"\0", 1)
        return json.loads(message)

    def call(self, method: str, **params: object) -> Any:
        assert self.process.stdin
        self.last_id += 1
        request = {"id": self.last_id, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while (message := self.receive()).get("id") != self.last_id:
            if message.get("method") == "Runtime.exceptionThrown":
                self.exceptions.append(message["params"])
        if "error" in message:
            raise RuntimeError(f"{method}: {message['error']}")
        return message["result"]

    def open(self, url: str, width: int, height: int) -> None:
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=False)
        self.call("Page.navigate", url=url)
        self.expect(f"location.href === {json.dumps(url)} && document.readyState === 'complete'")

    def evaluate(self, script: str) -> Any:
        answer = self.call("Runtime.evaluate", expression=script, returnByValue=True)
        if "exceptionDetails" in answer:
            raise RuntimeError(answer["result"].get("description"))
        return answer["result"].get("value")

    def expect(self, condition: str) -> None:
        """Waits until it is true. It may throw meanwhile, as what it reads may not be there yet."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            try:
                if (seen := self.evaluate(condition)) is True:
                    return
            except RuntimeError as error:
                seen = error
            if time.monotonic() > deadline:
                page = self.evaluate("document.title + '\\n' + document.body.innerText")
                raise AssertionError(f"{condition}\nis still {seen}. The page says:\n{page}")
            time.sleep(0.03)
