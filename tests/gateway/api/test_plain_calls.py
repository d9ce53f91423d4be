"""The handler in front of the SDK answers as the SDK does, and leaves it whatever is unusual."""

import random
import subprocess
import sys

import pytest
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS, SUPPORTED_PROTOCOL_VERSIONS

from council_gateway.api.mcp.plain import ENVELOPE_VERSION, HANDSHAKE_VERSIONS, plain_call

RESERVED = "io.modelcontextprotocol/"
# The SDK ignores it, and no plain call has it.
TO_THE_SDK = {"mcp-unused": "1"}
ODD = [None, True, 0, -1, 1.5, 2**70, "", "7", "é\u2028\x00", [], {}, {"name": 1}, {"roots": 1}]


def request(version, tool, arguments):
    params, headers = {"name": tool, "arguments": arguments, "_meta": {"progressToken": 3}}, {}
    if version:
        headers["mcp-protocol-version"] = version
    if version == ENVELOPE_VERSION:
        headers |= {"mcp-method": "tools/call", "mcp-name": tool}
        params["_meta"] |= {
            f"{RESERVED}protocolVersion": version,
            f"{RESERVED}clientCapabilities": {"roots": {}},
            f"{RESERVED}clientInfo": {"name": "test", "version": "1"},
        }
    return {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}, headers


def is_plain(message, headers):
    return (
        plain_call(message, [(name.encode(), value.encode()) for name, value in headers.items()]) is not None
    )


def assert_same_answer(node, message, headers):
    assert not is_plain(message, headers | TO_THE_SDK)
    ours, theirs = (node.http.post("/mcp", json=message, headers=headers | it) for it in ({}, TO_THE_SDK))
    assert (ours.status_code, ours.json()) == (theirs.status_code, theirs.json()), (message, headers)
    assert ours.headers.keys() == theirs.headers.keys()
    assert ours.headers["content-type"] == theirs.headers["content-type"]


def test_the_versions_are_the_sdks():
    assert HANDSHAKE_VERSIONS == HANDSHAKE_PROTOCOL_VERSIONS
    assert ENVELOPE_VERSION in SUPPORTED_PROTOCOL_VERSIONS


def test_a_node_starts_without_loading_the_sdk():
    program = "import sys, council_gateway.server.serve; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"mcp", "mcp_types"} & set(loaded)


@pytest.mark.parametrize("version", [None, *HANDSHAKE_VERSIONS, ENVELOPE_VERSION])
def test_results_and_failures_are_the_same(node, room, version):
    room.post('Quotes ", a slash \\, é, 語, 🙂 and \u2028')
    for tool, arguments in [
        ("read_transcript", {"room_id": room.id}),
        ("read_transcript", {}),
        ("no_such_tool", {}),
    ]:
        message, headers = request(version, tool, arguments)
        assert is_plain(message, headers)
        assert_same_answer(node, message, headers)


@pytest.mark.parametrize("version", [None, "2025-06-18", ENVELOPE_VERSION])
def test_a_mangled_call_is_answered_the_same_or_left_to_the_sdk(node, room, version):
    draw, taken = random.Random(str(version)), 0
    for _ in range(400):
        message, headers = request(version, "get_messages", {"room_id": room.id})
        part = draw.choice([message, message["params"], message["params"]["_meta"], headers])
        key = draw.choice([*part, "mcp-session-id" if part is headers else "task"])
        if draw.random() < 0.2:
            part.pop(key, None)
        else:
            part[key] = draw.choice(["x", "2025-03-26", ENVELOPE_VERSION] if part is headers else ODD)
        if is_plain(message, headers):
            taken += 1
            assert_same_answer(node, message, headers)
    assert 20 < taken < 380
