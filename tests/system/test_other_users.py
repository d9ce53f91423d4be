"""Under `auto`, another account of the machine needs a key."""

import json

import pytest

from tests.support.accounts import curl_as_other_user, other_user
from tests.support.certificates import https_client, write_certificate
from tests.support.nodes import unique

SECRET = "The launch is on Friday."
ADVICE = "council keys add"


@pytest.fixture(scope="module")
def private(node):
    other_user()
    room = node.call("create_room", id=unique(), visibility="private")["room"]["id"]
    node.call("post_to_room", room_id=room, author="ada", message=SECRET)
    return room


def rest(url, tool, *options, **arguments):
    return curl_as_other_user(f"{url}/api/v1/{tool}", "-d", json.dumps(arguments), *options)


def mcp(node, tool, **arguments):
    call = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": tool, "arguments": arguments},
    }
    _, body = curl_as_other_user(node.mcp_url, "-H", "Content-Type: application/json", "-d", json.dumps(call))
    return json.loads(body)["result"]


@pytest.mark.parametrize(
    "path", ["/", "/rooms/{}", "/rooms/{}/export", "/matters", "/api/v1/events?room={}", "/metrics"]
)
def test_what_the_nodes_user_may_get_tells_another_how_to_get_a_key(node, private, path):
    with node.http.stream("GET", path.format(private)) as own:
        assert own.status_code == 200

    status, body = curl_as_other_user(node.url + path.format(private))

    assert status == 401
    assert ADVICE in body
    assert SECRET not in body


def test_tools_tell_another_user_how_to_get_a_key(node, private):
    for tool, arguments in {"read_transcript": {"room_id": private}, "list_keys": {}}.items():
        assert node.call(tool, **arguments)
        status, body = rest(node.url, tool, **arguments)
        assert (status, ADVICE in body) == (401, True)
        result = mcp(node, tool, **arguments)
        assert result["isError"]
        assert ADVICE in result["content"][0]["text"]


@pytest.mark.parametrize("tool", ["list_rooms", "list_conversations"])
def test_a_listing_tells_another_user_how_to_get_a_key(node, private, tool):
    for answer in rest(node.url, tool)[1], json.dumps(mcp(node, tool)):
        assert ADVICE in answer
        assert private not in answer


def test_a_key_lets_another_user_in(node, private):
    key = node.cli("keys", "add", unique("bo"), "--room", private).stdout.strip()

    _, body = rest(node.url, "read_transcript", "-H", f"Authorization: Bearer {key}", room_id=private)

    assert SECRET in body


def test_another_user_sees_only_that_the_node_is_up(node):
    assert curl_as_other_user(f"{node.url}/ready")[0] == 200
    assert curl_as_other_user(f"{node.url}/health") == (200, '{"status":"ok"}')


def test_another_user_is_refused_over_ipv6_and_tls_until_a_room_is_opened(nodes, tmp_path):
    other_user()
    authority = write_certificate(tmp_path, "localhost")
    node = nodes.new(tls_cert=tmp_path / "fullchain.pem", tls_key=tmp_path / "privkey.pem")
    address = node.env["COUNCIL_HTTP_ADDR"] = f"[::1]:{node.http_port.number}"
    node.http.close()
    node.http = https_client(address, authority, "localhost")
    node.start()

    assert node.call("list_keys")["keys"]
    assert rest(f"https://{address}", "list_keys")[0] == 401

    assert rest(f"https://{address}", "list_rooms")[0] == 401
    node.call("create_room", id="notices")
    node.call("update_room", room_id="notices", anonymous_read=True)
    status, listing = rest(f"https://{address}", "list_rooms")
    assert (status, "notices" in listing) == (200, True)
