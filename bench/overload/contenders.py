# SPDX-License-Identifier: BSL-1.0
"""Spillway's one setting, and its peers."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Contender:
    label: str
    kind: str
    threads: int = 0  # A fixed pool has as many places in its queue.
    windowed: bool = False


OURS = Contender("Spillway, adaptive", "adaptive")
PEERS = [
    *(Contender(f"{name}, {threads} threads", kind, threads)
      for name, kind in (("Spillway", "fixed"), ("JDK", "jdk")) for threads in (4, 16, 64, 200)),
    Contender("Vegas model", "vegas"),
    Contender("Vegas model, windowed", "vegas", windowed=True),
    Contender("Gradient2 model", "gradient2"),
    Contender("Gradient2 model, windowed", "gradient2", windowed=True),
]
PEER_KINDS = list(dict.fromkeys(peer.kind for peer in PEERS))
