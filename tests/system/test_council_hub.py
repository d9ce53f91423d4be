"""What an agent that was written for Council Hub relies on, and what it costs in context."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from council_gateway.render.parts import FOLD_TO
from council_gateway.render.text import head, quoted
from tests.support.paging import pages
from tests.support.requirements import require_shared
from tests.support.rooms import Room

MESSAGES, WRITERS = 5000, 8


def ask(node, method, params=None, query=""):
    request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}}
    return node.http.post(f"/mcp{query}", json=request)


def test_the_default_list_has_every_tool_and_parameter(node):
    contract = json.loads(require_shared("reference/council-hub-tools.json").read_text())
    schemas = {
        tool["name"]: tool["inputSchema"] for tool in ask(node, "tools/list").json()["result"]["tools"]
    }

    assert len(contract) == 38
    assert len(schemas) <= 40
    for name, parameters in contract.items():
        assert {*parameters["required"], *parameters["optional"]} <= set(schemas[name]["properties"]), name
        assert set(schemas[name].get("required", [])) == set(parameters["required"]), name


def test_listings_and_instructions_stay_small(node):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}

    assert len(ask(node, "tools/list").content) <= 28_000
    assert len(ask(node, "tools/list", query="?tools=core").content) <= 10_000
    assert 0 < len(ask(node, "initialize", hello).json()["result"]["instructions"].encode()) <= 2_000


@pytest.mark.timeout(400)  # 5,000 posts, on a machine that may be busy.
@pytest.mark.slow
def test_a_long_room_is_read_whole_by_following_its_continuations(nodes):
    owner, reader = nodes.mesh("alder", "birch")
    room = Room(owner)
    giant = " ".join(f"g{number:05}x" for number in range(12_500)) + "!"
    assert len(giant.encode()) == 100_000
    texts = [giant if number == 2500 else f"m{number:05}x" for number in range(MESSAGES)]
    with ThreadPoolExecutor(WRITERS) as pool:
        list(pool.map(room.post, texts))

    stored, page = [], None
    while True:
        result = room.call("read_transcript", page=page)
        stored += [message["content"] for message in result["transcripts"][0]["messages"]]
        if not (page := result["next_page"]):
            break
    shown = "\n".join(reply.text for reply in pages(reader, "read_transcript", room_id=room.id))

    assert sorted(stored) == sorted(texts)
    marks = re.compile(r"\b[gm]\d{5}x\b")
    folded = [head(quoted(text), FOLD_TO) for text in stored]
    assert marks.findall(shown) == marks.findall(" ".join(folded))
    [giant_id] = re.findall(r"folded: 100,000 bytes.*get_messages.*?([0-9a-f]{8})", shown)
    whole = "".join(reply.text for reply in pages(reader, "get_messages", message_ids=[giant_id]))
    assert marks.findall(whole) == marks.findall(giant)
