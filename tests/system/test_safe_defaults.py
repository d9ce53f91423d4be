"""A node guards its data folder, and answers only this machine."""

import socket
import stat

import pytest

from council_gateway.http.gate import needs_keys
from council_gateway.settings import Settings
from tests.support.nodes import unique


def assert_refuses_to_start(node, *reasons):
    node.launch()
    assert node.process.wait(timeout=60) != 0
    assert "Traceback" not in node.log
    for reason in reasons:
        assert reason in node.log


def test_start_up_says_where_the_node_is(node):
    assert node.mcp_url in node.log
    assert str(node.data_dir) in node.log


def test_only_the_user_can_read_the_data(nodes):
    node = nodes.start(cookie=nodes.cookie)
    node.call("create_room", id=unique())

    for path in (node.data_dir, *node.data_dir.rglob("*")):
        assert not path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO), path


def test_a_second_node_cannot_take_the_data_folder(node, nodes):
    second = nodes.new(data_dir=node.data_dir)

    assert_refuses_to_start(second, str(node.data_dir), str(node.process.pid))

    assert node.call("create_room", id=unique())["created"]
    assert node.cli("status").returncode == 0


def test_a_port_in_use_stops_start_up(nodes):
    node = nodes.new()
    with socket.create_server(("127.0.0.1", node.http_port.number)):
        assert_refuses_to_start(node, "in use")


@pytest.mark.parametrize(
    ("settings", "needed"),
    [
        ({}, False),
        ({"http_addr": "[::1]:3001"}, False),
        ({"http_addr": ":3001"}, True),
        ({"http_addr": "0.0.0.0:3001"}, True),
        ({"public_url": "https://council.example.com"}, True),
        ({"http_addr": ":3001", "auth": "open"}, False),
    ],
)
def test_an_address_beyond_loopback_needs_keys(settings, needed):
    assert needs_keys(Settings(**settings)) == needed


def create_room(node, route, room, headers):
    params = {"name": "create_room", "arguments": {"id": room}}
    bodies = {
        "/mcp": {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params},
        "/api/v1/create_room": {"id": room},
    }
    headers = {name: value.format(port=node.http_port.number) for name, value in headers.items()}
    return node.http.post(route, json=bodies[route], headers=headers)


@pytest.mark.parametrize("route", ["/mcp", "/api/v1/create_room"])
class TestHostAndOrigin:
    @pytest.mark.parametrize(
        "headers",
        [
            {"Host": "elsewhere.example:{port}"},
            {"Host": "localhost.elsewhere.example:{port}"},
            {"Host": "elsewhere.example:{port}", "Origin": "http://elsewhere.example:{port}"},
            {"Origin": "https://elsewhere.example"},
            {"Origin": "http://127.0.0.1.elsewhere.example:{port}"},
            {"Origin": "null"},
        ],
        ids=str,
    )
    def test_another_site_is_refused(self, node, route, headers):
        room = unique()

        assert create_room(node, route, room, headers).status_code in (401, 403, 421)
        assert node.refusal("read_room", room_id=room).code == "room_not_found"

    @pytest.mark.parametrize(
        "headers",
        [
            {"Host": "localhost:{port}"},
            {"Host": "[::1]:{port}"},
            {"Origin": "http://127.0.0.1:{port}"},
            {"Host": "localhost:{port}", "Origin": "http://localhost:{port}"},
        ],
        ids=str,
    )
    def test_this_machine_is_let_in(self, node, route, headers):
        room = unique()

        assert create_room(node, route, room, headers).is_success
        assert node.call("read_room", room_id=room)["room"]["id"] == room
