import json

import jsonschema
import pytest

from council_node.app import catalog


def list_tools(node, query=""):
    return node.http.post(f"/mcp{query}", json={"jsonrpc": "2.0", "id": 1, "method": "tools/list"})


@pytest.mark.parametrize("path", ["/mcp", "/api/v1/post_to_room"])
@pytest.mark.parametrize(
    ("body", "status", "says"),
    [
        (b'{"room_id": ', 400, "not valid JSON"),
        (b'{"room_id": "\xff"}', 400, "not valid JSON"),
        (b"[" * 33 + b"]" * 33, 400, "32"),
        (b"[" * 100_000, 400, "32"),
        (b'{"room_id": "r", "author": "a", "message": "\\ud800"}', 400, "surrogate"),
        (b'{"message": "%s"}' % (b"x" * 2**21), 413, "2 MiB"),
    ],
    ids=["cut short", "not UTF-8", "deep", "very deep", "surrogate", "large"],
)
def test_a_bad_body_gets_a_clear_refusal(node, path, body, status, says):
    response = node.http.post(path, content=body)
    assert response.status_code == status
    assert says in response.json()["error"]["message"]


def test_curl_needs_no_handshake_or_headers(node):
    call = {"jsonrpc": "2.0", "id": "a", "method": "tools/call", "params": {"name": "cluster_status"}}
    headers = {"Accept": "*/*", "Content-Type": "application/x-www-form-urlencoded"}
    answer = node.http.post("/mcp/", content=json.dumps(call), headers=headers).json()
    assert (answer["id"], answer["result"]["isError"]) == ("a", False)
    assert "structuredContent" not in answer["result"]


def test_an_unknown_tool_is_answered_with_the_nearest(node):
    assert node.say("post_to_rom").text == "Error: There is no tool 'post_to_rom'. Did you mean post_to_room?"
    assert node.refusal("append_message").status == 404


def test_schemas_are_flat_and_tools_annotated(node):
    tools = list_tools(node, "?tools=all").json()["result"]["tools"]
    assert {tool["name"] for tool in tools} == set(catalog().tools)
    for tool in tools:
        assert not any(
            word in json.dumps(tool) for word in ("$ref", "anyOf", "oneOf", "allOf", "outputSchema")
        )
        assert all(isinstance(field["type"], str) for field in tool["inputSchema"]["properties"].values())
        assert {"readOnlyHint", "destructiveHint", "openWorldHint"} <= set(tool["annotations"])
        for example in catalog().tools[tool["name"]].tool.examples:
            jsonschema.validate(example, tool["inputSchema"])


def test_sets_choose_what_is_listed(node):
    core = {tool["name"] for tool in list_tools(node, "?tools=core").json()["result"]["tools"]}
    assert "post_to_room" in core
    assert "room_stats" not in core
    assert "'cor'" in list_tools(node, "?tools=cor").json()["error"]["message"]


def test_openapi_describes_every_tool_and_a_real_answer(room):
    spec = room.node.http.get("/api/v1/openapi.json").json()
    assert set(spec["paths"]) == {f"/api/v1/{name}" for name in [*catalog().tools, "events"]}
    room.post("hello", pin=True)
    schema = spec["paths"]["/api/v1/read_room"]["post"]["responses"]["200"]["content"]["application/json"][
        "schema"
    ]
    jsonschema.validate(room.call("read_room"), schema | {"components": spec["components"]})


def test_health_lists_this_node_first(peer):
    health = peer.http.get("/health").json()
    assert (health["status"], health["heal_count_since_boot"]) == ("ok", 0)
    assert health["cluster_nodes"][0] == {"node": peer.name, "version": health["version"], "state": "alive"}
    assert health["last_integrity_check"] <= health["now"]


def test_a_room_id_is_completed_from_any_node(room, peer):
    template = {"type": "ref/resource", "uri": "council://room/{room_id}/transcript"}
    params = {"ref": template, "argument": {"name": "room_id", "value": room.id[:-1]}}
    call = {"jsonrpc": "2.0", "id": 1, "method": "completion/complete", "params": params}
    assert room.id in peer.http.post("/mcp", json=call).json()["result"]["completion"]["values"]
