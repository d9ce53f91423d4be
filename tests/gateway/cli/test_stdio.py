"""`council stdio`, the node that it starts, and a bare `council`."""

import asyncio
import json
import os
import signal
import socket
import subprocess
import sys

import httpx
import pytest
from mcp import Client, StdioServerParameters
from mcp_types.version import LATEST_HANDSHAKE_VERSION, LATEST_PROTOCOL_VERSION

from council_gateway.client.local import local_node_url
from council_gateway.server import detached
from tests.support.nodes import COUNCIL, unique
from tests.support.programs import Program
from tests.support.replies import Reply
from tests.support.waiting import wait_until

HELLO = {
    "protocolVersion": LATEST_HANDSHAKE_VERSION,
    "capabilities": {},
    "clientInfo": {"name": "test", "version": "1"},
}


class Bridge(Program):
    def send(self, method, id=None, **params):
        message = {"jsonrpc": "2.0", "method": method, "params": params} | ({"id": id} if id else {})
        self.write(json.dumps(message).encode())

    def call(self, tool, number=1, /, **arguments):
        self.send("tools/call", number, name=tool, arguments=arguments)

    def reply(self, id=1):
        answer = self.json()
        assert answer["id"] == id, answer
        return Reply.of(answer["result"])

    def say(self, tool, **arguments):
        self.call(tool, **arguments)
        reply = self.reply()
        assert not reply.is_error, reply.text
        return reply


def pid_of(node):
    return json.loads((node.data_dir / "node.json").read_text())["pid"]


def end(node):
    if local_node_url(node.data_dir):
        os.kill(pid_of(node), signal.SIGKILL)
        wait_until(lambda: not local_node_url(node.data_dir), "the node to end")


@pytest.fixture
def unstarted(nodes):
    """A folder and ports for a node that a bridge will start, outside the harness's process group."""
    node = nodes.new()
    yield node
    end(node)


def contents(node, room_id):
    return [one["content"] for one in node.call("get_messages", room_id=room_id, last_n=50)["messages"]]


def remote(node, tmp_path):
    return {"COUNCIL_URL": node.url, "COUNCIL_DATA_DIR": str(tmp_path / "unused")}


@pytest.mark.parametrize(
    ("mode", "protocol"), [("auto", LATEST_PROTOCOL_VERSION), ("legacy", LATEST_HANDSHAKE_VERSION)]
)
def test_the_official_client_works_through_a_bare_council(node, room, tmp_path, mode, protocol):
    async def use():
        env = node.env | remote(node, tmp_path)
        server = StdioServerParameters(command=COUNCIL[0], args=COUNCIL[1:], env=env)
        async with Client(server, mode=mode) as client:
            assert client.protocol_version == protocol
            assert "post_to_room" in [tool.name for tool in (await client.list_tools()).tools]
            posted = await client.call_tool(
                "post_to_room", {"room_id": room.id, "author": "a", "message": "é"}
            )
            assert not posted.is_error
            read = await client.call_tool("read_transcript", {"room_id": room.id})
            assert "> é" in read.content[0].text
            assert "Ignored" not in read.content[0].text
            assert (await client.call_tool("nö such\ntool", {})).is_error

    asyncio.run(use())
    assert not (tmp_path / "unused").exists()


@pytest.mark.slow
def test_twenty_bridges_on_an_empty_folder_make_one_node(unstarted):
    bridges = [Bridge(unstarted, "stdio") for _ in range(20)]
    try:
        for bridge in bridges:
            bridge.call("get_or_create_room", 1, id="crowd")
        for number, bridge in enumerate(bridges):
            assert not bridge.reply().is_error
            bridge.call("post_to_room", room_id="crowd", author="a", message=f"post {number}")
        assert not any(bridge.reply().is_error for bridge in bridges)
        assert [bridge.finish() for bridge in bridges] == [0] * 20
    finally:
        for bridge in bridges:
            bridge.close()
    assert sorted(contents(unstarted, "crowd")) == sorted(f"post {number}" for number in range(20))
    log = (unstarted.data_dir / "node.log").read_text()
    assert log.count(" Started ") == 1
    assert "in use" not in log


@pytest.mark.slow
def test_a_node_that_dies_under_writes_is_started_again_and_each_is_there_once(unstarted):
    with Bridge(unstarted, "stdio") as bridge:
        bridge.say("get_or_create_room", id="hardy")
        first = pid_of(unstarted)
        for number in range(1, 41):
            bridge.call("post_to_room", number, room_id="hardy", author="a", message=str(number))
        answers = [bridge.json()]
        os.kill(first, signal.SIGKILL)
        answers += [bridge.json() for _ in range(39)]
        assert not any(answer["result"].get("isError") for answer in answers)
        bridge.say("list_rooms")
    assert pid_of(unstarted) != first
    assert sorted(map(int, contents(unstarted, "hardy"))) == list(range(1, 41))


@pytest.mark.slow
def test_a_wait_outlasts_the_restart_of_a_remote_node(nodes, tmp_path):
    node = nodes.start()
    with Bridge(node, "stdio", env=remote(node, tmp_path)) as bridge:
        bridge.call("check_inbox", 7, author="ada", wait_seconds=50)
        bridge.say("get_or_create_room", id="r")
        node.restart()
        node.call("post_to_room", room_id="r", author="bo", message="back, @ada")
        assert "back, @ada" in bridge.reply(7).text


def test_a_wait_blocks_nothing_can_be_cancelled_and_ends_with_stdin(node, room):
    name = unique("ada")
    with Bridge(node, "stdio") as bridge:
        bridge.call("check_inbox", 7, author=name, wait_seconds=50)
        bridge.call("check_inbox", 8, author=name, wait_seconds=50)
        bridge.call("check_inbox", 9, author=unique(), wait_seconds=50)
        bridge.say("list_rooms")
        bridge.send("notifications/cancelled", requestId=7)
        bridge.say("list_rooms")
        node.call("post_to_room", room_id=room.id, author="bo", message=f"@{name} hello")
        assert "hello" in bridge.reply(8).text
        assert bridge.finish() == 0
        assert bridge.line() == ""


def test_the_node_ends_a_wait_that_the_client_cancels_or_leaves(node):
    names = {unique("ada"): 7, unique("bo"): 8}

    def waiting():
        return {names.get(it["name"]) for it in node.call("who_is_here")["agents"] if it["waiting"]} - {None}

    with Bridge(node, "stdio") as bridge:
        for name, number in names.items():
            bridge.call("check_inbox", number, author=name, wait_seconds=50)
        wait_until(lambda: waiting() == {7, 8}, "both waits to begin")
        bridge.send("notifications/cancelled", requestId=7)
        wait_until(lambda: waiting() == {8}, "the cancelled wait to end")
        assert bridge.finish() == 0
    wait_until(lambda: not waiting(), "the other wait to end")


def test_bad_lines_get_errors_and_the_bridge_goes_on(node):
    huge = json.dumps({"method": "ping", "params": {"id": 1, "x": "x" * 3_000_000}, "id": 5}).encode()
    with Bridge(node, "stdio", "--tools", "cluster") as bridge:
        for line, id, code in [
            (b"{nope", None, -32700),
            (b"\xff\xfe", None, -32700),
            (b"[" * 100_000, None, -32700),
            (b"[]", None, -32600),
            (b'{"id": 3}', 3, -32600),
            (b'{"id": [], "method": "ping"}', None, -32600),
            (b'\n{"jsonrpc": "2.0", "id": 4, "method": "nope"}', 4, -32601),
            (huge, 5, -32600),
        ]:
            bridge.write(line)
            answer = bridge.json()
            assert (answer["id"], answer["error"]["code"]) == (id, code)
        bridge.send("tools/list", 6)
        bridge.process.stdin.close()
        names = {tool["name"] for tool in bridge.json()["result"]["tools"]}
        assert "cluster_status" in names
        assert "post_to_room" not in names


def test_a_channel_push_holds_no_text_and_leaves_the_inbox_unread(node, peer, room, tmp_path):
    name = unique("ada")
    (tmp_path / "clients").mkdir()
    (tmp_path / "clients" / f"{name}.key").write_text(node.call("add_key", name=name)["key"])
    elsewhere = {"COUNCIL_DATA_DIR": str(tmp_path), "COUNCIL_URL": node.url}
    with Bridge(node, "stdio", "--channel", "--client", name, env=elsewhere) as bridge:
        bridge.send("initialize", 1, **HELLO)
        assert bridge.json()["result"]["capabilities"]["experimental"]["claude/channel"] == {}
        bridge.send("notifications/initialized")
        for count in (1, 2):
            peer.call("post_to_room", room_id=room.id, author="bo", message=f"@{name} secret {count}")
            push = bridge.json()
            inbox = node.call("check_inbox", author=name)
            assert inbox["count"] == count
            assert push["method"] == "notifications/claude/channel"
            assert push["params"]["meta"] == {"count": str(count), "message_ids": inbox["items"][-1]["id"]}
            assert "secret" not in json.dumps(push)


def test_a_connected_program_covers_the_cluster(node, peer, tmp_path):
    """With the command that the last release's `connect` wrote, too."""
    name, far = unique(), unique()
    peer.call("create_room", id=far)
    (tmp_path / "clients").mkdir()
    (tmp_path / "clients" / f"{name}.key").write_text(node.call("add_key", name=name)["key"])
    elsewhere = {"COUNCIL_DATA_DIR": str(tmp_path), "COUNCIL_URL": node.url}
    with Bridge(node, "stdio", "--client", name, "--tools", "core,debate,context", env=elsewhere) as bridge:
        assert far in bridge.say("list_rooms", search=far).text
        assert "covers only node" in bridge.say("list_rooms", search=far, cluster_wide=False).text


def test_failures_name_their_cause(unstarted, node):
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": HELLO})

    def problem(at, **env):
        return json.loads(at.cli(input=request, env=env).stdout)["error"]["message"]

    assert "16 characters" in problem(unstarted, COUNCIL_COOKIE="short")
    assert "key" in problem(node, COUNCIL_KEY="wrong")
    assert "council connect cursor" in unstarted.cli("stdio", "--client", "cursor").stderr
    assert "stdio or http" in unstarted.cli(env={"COUNCIL_TRANSPORT": "smoke"}).stderr


def test_a_bare_council_is_the_help_or_the_server(unstarted):
    helped = subprocess.run(COUNCIL, env=unstarted.env, stdin=subprocess.DEVNULL, capture_output=True)
    assert b"Usage:" in helped.stdout + helped.stderr
    served = unstarted.cli(env={"COUNCIL_TRANSPORT": "http", "COUNCIL_AUTH": "maybe"})
    assert (served.returncode, "COUNCIL_AUTH" in served.stderr) == (1, True)


def test_a_taken_default_port_gives_way_and_the_log_is_bounded(unstarted):
    log = unstarted.data_dir / "node.log"
    unstarted.data_dir.mkdir()
    log.write_bytes(b"x" * (detached.LOG_BYTES + 1))
    del unstarted.env["COUNCIL_HTTP_ADDR"]
    with socket.create_server(("127.0.0.1", 0)) as taken, log.open("ab") as stderr:
        # The real default port is not this test's to take.
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        program = (
            "from council_gateway.server import detached; from council_gateway.settings import Settings\n"
            f"Settings.model_fields['http_addr'].default = {address!r}; Settings.model_rebuild(force=True)\n"
            f"assert Settings().http_addr == {address!r}; detached.main()"
        )
        command = [sys.executable, "-c", program, str(unstarted.data_dir)]
        subprocess.run(command, env=unstarted.env, stdout=stderr, stderr=stderr, check=True)
        url = wait_until(lambda: local_node_url(unstarted.data_dir), "a node")
    assert address not in url
    assert httpx.get(f"{url}/health", trust_env=False).is_success
    assert log.stat().st_size < 10_000 < log.with_name("node.log.1").stat().st_size


def test_the_bridge_imports_nothing_heavy():
    program = "import sys, council_gateway.cli.stdio.bridge; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert not {"mcp", "grpc", "pydantic"} & set(loaded.stdout.split())
