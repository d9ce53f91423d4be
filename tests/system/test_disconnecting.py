"""A client that goes away ends its wait."""

import json
import re
import socket
from contextlib import contextmanager

import pytest

from tests.support.nodes import unique
from tests.support.waiting import wait_until


def over_rest(tool, arguments):
    return f"/api/v1/{tool}", arguments


def over_mcp(tool, arguments, **more):
    params = {"name": tool, "arguments": arguments, **more}
    return "/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}


def over_the_sdk(tool, arguments):
    return over_mcp(tool, arguments, unusual=True)


@contextmanager
def calling(node, request, session=None):
    """Send the request, and hang up without reading the answer."""
    path, body = request[0], json.dumps(request[1])
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {node.operator_key}\r\n"
    head += f"Council-Session: {session}\r\n" if session else ""
    url = node.http.base_url
    with socket.create_connection((url.host, url.port)) as connection:
        connection.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
        yield


def is_waiting(node, agent):
    return any(it["name"] == agent and it["waiting"] for it in node.call("who_is_here")["agents"])


def calls_ended(node, tool):
    found = re.search(rf'_count{{tool="{tool}"}} (\d+)', node.http.get("/metrics").text)
    return int(found[1]) if found else 0


@pytest.mark.parametrize("way", [over_rest, over_mcp, over_the_sdk])
@pytest.mark.parametrize("hook", [False, True], ids=["agent", "hook"])
def test_whoever_hangs_up_is_no_longer_waiting(node, peer, room, way, hook):
    agent = unique("codex")
    room.post("Hello.", author=agent)
    wait = way("check_inbox", {"author": agent, "wait_seconds": 50, "peek": hook})
    with calling(peer, wait, session=unique() if hook else None):
        wait_until(lambda: is_waiting(node, agent), "the wait to begin")

    wait_until(lambda: not is_waiting(node, agent), "the wait to end")
    posted = room.call("post_to_room", author="ada", message=f"@{agent}")
    assert [it["state"] for it in posted["mentioned"]] == ["away"]


def test_a_wait_for_a_peers_debate_ends_too(node, peer):
    seats = [unique("seat"), unique("seat")]
    room_id = node.call("start_debate", question="Tabs?", participants=seats, chair=seats[0])["room_id"]

    for tool, arguments in ("next_turn", {"author": unique("late")}), ("debate_status", {"room_id": room_id}):
        before = calls_ended(peer, tool)
        with calling(peer, over_rest(tool, arguments | {"wait_seconds": 50})):
            assert calls_ended(peer, tool) == before
        wait_until(lambda tool=tool, before=before: calls_ended(peer, tool) > before, f"{tool} to end")
