# SPDX-License-Identifier: BSL-1.0
"""Usage: boost_clients.py echo|chat|websocket PORT

Clients for the servers of boost_examples.sh. Each fails unless it gets the right bytes.
"""

import random
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

from websocket import create_connection

HOST, PORT, PATIENCE = "127.0.0.1", int(sys.argv[2]), 20
SIZES = (1, 125, 126, 4096, 30000)


def connect():
    return socket.create_connection((HOST, PORT), PATIENCE).makefile("rwb")


def send(stream, data):
    stream.write(data)
    stream.flush()


def echo(seed):
    with connect() as stream:
        for data in map(random.Random(seed).randbytes, SIZES):
            send(stream, data)
            assert stream.read(len(data)) == data


def websocket(seed):
    peer = create_connection(f"ws://{HOST}:{PORT}/", PATIENCE, http_no_proxy=[HOST])
    for data in map(random.Random(seed).randbytes, SIZES):
        peer.send_binary(data)
        assert peer.recv() == data
    peer.send("grüße")
    assert peer.recv() == "grüße"
    peer.close()


def chat():
    members = [connect() for _ in range(4)]
    for turn in range(40):
        line = b"message %d\n" % turn
        send(members[turn % len(members)], line)
        assert [member.readline() for member in members] == [line] * len(members)


if sys.argv[1] == "chat":
    chat()
else:
    with ThreadPoolExecutor(8) as clients:
        list(clients.map({"echo": echo, "websocket": websocket}[sys.argv[1]], range(16)))
