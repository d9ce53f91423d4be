"""What each caller gets when a busy node is sent SIGTERM."""

import json
import socket
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from http.client import HTTPResponse

import httpx
import pytest

from tests.support.rooms import Room
from tests.support.waiting import wait_until


class HalfSent:
    """A call that the node has begun to read, and whose body has yet to come."""

    def __init__(self, node, tool, **arguments):
        self._body = json.dumps(arguments).encode()
        self._socket = socket.create_connection(("127.0.0.1", node.http_port.number), timeout=30)
        self._socket.sendall(
            f"POST /api/v1/{tool} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
            f"Expect: 100-continue\r\nContent-Length: {len(self._body)}\r\n\r\n".encode()
        )
        assert b"100 Continue" in self._socket.recv(100)

    def finish(self):
        self._socket.sendall(self._body)
        return self

    def answer(self):
        with self._socket, HTTPResponse(self._socket) as response:
            response.begin()
            return response.status, json.load(response)


def is_ready(node):
    with suppress(httpx.TransportError):
        return node.http.get("/ready").is_success
    return False


def test_every_caller_gets_an_answer_and_the_peers_a_goodbye(nodes):
    node, peer = nodes.mesh("alder", "birch")
    here, there = Room(node), Room(peer)
    local, forwarded, stalled = (
        HalfSent(node, "post_to_room", room_id=room.id, author="ada", message="Just in time.")
        for room in (here, there, here)
    )
    waiting = HalfSent(node, "check_inbox", author="bob", wait_seconds=50).finish()

    with node.http.stream("GET", "/api/v1/events") as stream, ThreadPoolExecutor() as pool:
        lines = stream.iter_lines()
        next(lines)
        rest = pool.submit(list, lines)  # Raises if the stream is cut rather than ended.
        node.process.terminate()

        status, answer = waiting.answer()
        assert (status, answer["error"]["code"]) == (503, "busy")
        assert not is_ready(node)
        local.finish(), forwarded.finish()
        assert (local.answer()[0], forwarded.answer()[0]) == (200, 200)
        assert "event: end" in rest.result()

    status, answer = stalled.answer()
    assert (status, answer["error"]["code"]) == (504, "outcome_unknown")
    assert "same request_id" in answer["error"]["message"]
    # A node that needs more than its five seconds exits with 1.
    assert node.process.wait(30) == 0
    assert "Traceback" not in node.log
    assert peer.states()["alder"] == "left"
    assert there.texts() == ["Just in time."]
    node.start()
    assert here.texts() == ["Just in time."]


@pytest.mark.slow
def test_a_node_that_is_stuck_exits_all_the_same_and_keeps_its_data(nodes):
    node = nodes.start()
    room = Room(node)
    room.post("Kept.")
    [database] = node.data_dir.glob("*.db")

    with closing(sqlite3.connect(database)) as meddler:
        meddler.execute("BEGIN IMMEDIATE")
        blocked = [
            HalfSent(node, "post_to_room", room_id=room.id, author="ada", message="Blocked.").finish()
            for _ in range(2)
        ]
        node.process.terminate()
        assert [call.answer()[0] for call in blocked] == [504, 504]
        wait_until(lambda: not node.running, "the node to exit")

    assert "Could not stop in order" in node.log
    node.start()
    assert room.texts() == ["Kept."]
