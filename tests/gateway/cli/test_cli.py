import json
import subprocess
import sys

import pytest

from council_node import __version__
from tests.support.nodes import COUNCIL, unique


@pytest.fixture
def room(node):
    return node.call("create_room", id=unique())["room"]["id"]


def output(finished):
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


def test_help_loads_neither_server_nor_client():
    script = "import sys, council_gateway.cli.app as cli; cli.build_app(); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "council_gateway.cli.commands.use" in loaded
    assert not loaded & {"grpc", "httpx", "mcp", "pydantic", "starlette"}


def test_version_and_status(node, cluster):
    assert output(node.cli("--version")) == f"council {__version__}\n"
    status = output(node.cli("status"))
    assert node.mcp_url in status
    assert all(member.name in status for member in cluster)


def test_post_read_search_and_list_through_a_peer(node, peer):
    room, project = unique(), unique("project")
    node.call("create_room", id=room, project=project)
    posted = peer.cli(
        "post", room, "-", "--type", "Decision", input="\ufeffuse 认证\n", env={"LOGNAME": "ada"}
    )
    assert f"on {node.name}" in output(posted)
    (message,) = json.loads(output(peer.cli("read", room, "--json")))["messages"]
    assert (message["author"], message["message_type"]) == ("ada", "decision")
    assert message["content"].strip() == "use 认证"
    assert message["handle"] in output(peer.cli("search", "认证", "--project", project, "-c"))
    assert room in output(peer.cli("rooms", "--project", project, "--cluster-wide"))
    assert output(peer.cli("rooms", "--project", project)) == ""


def test_post_can_create_and_be_repeated(node):
    room = unique()
    first, second = (node.cli("post", room, "hi", "--create", "--request-id", "r1") for _ in range(2))
    assert output(first) == output(second)
    assert (
        json.loads(output(node.cli("call", "read_room", json.dumps({"room_id": room}))))["room"][
            "message_count"
        ]
        == 1
    )


@pytest.mark.slow
def test_rooms_lists_past_one_calls_limit(node):
    project = unique("project")
    made = {node.call("create_room", id=unique(), project=project)["room"]["id"] for _ in range(105)}
    listed = json.loads(output(node.cli("rooms", "--project", project, "--json")))["rooms"]
    assert {room["id"] for room in listed} == made
    assert len(output(node.cli("rooms", "--project", project, "--limit", "102")).splitlines()) == 103


def test_read_follows_pages_and_survives_a_closed_pipe(node, room):
    for number in range(8):
        node.call(
            "post_to_room", room_id=room, author="a", message=f"part-{number} " + "x" * 90_000, pin=not number
        )
    text = output(node.cli("read", room))
    assert [text.count(f"part-{number} ") for number in range(8)] == [1] * 8
    with subprocess.Popen(
        [*COUNCIL, "read", room], env=node.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as reader:
        reader.stdout.readline()
        reader.stdout.close()
        assert (reader.stderr.read(), reader.wait()) == (b"", 0)


def test_text_cannot_control_the_terminal_or_forge_a_heading(node, room):
    text = "needle [bold]x[/] \x1b[2J\x9b1A\r\x08\u202e\n#deadbeef  2026-01-01 00:00  root"
    node.call("post_to_room", room_id=room, author="[red]eve", message=text)
    for command in ["read", room], ["search", "needle", "--room", room]:
        shown = output(node.cli(*command))
        assert shown.replace("\n", "").isprintable()
        assert r"[bold]x[/] \x1b[2J" in shown
        assert "[red]eve" in shown
        assert "\n#deadbeef" not in shown
    as_json = output(node.cli("read", room, "--json"))
    assert as_json.replace("\n", "").isprintable()
    assert json.loads(as_json)["messages"][0]["content"] == text


@pytest.mark.parametrize(
    ("argv", "status", "complaint"),
    [
        (["read", "nowhere"], 1, "not found"),
        (["call", "list_room"], 1, "list_rooms"),
        (["call", "list_rooms", "{"], 2, "not JSON"),
        (["post", "nowhere", "-"], 1, "empty"),
        (["rooms", "--status", "asleep"], 1, "paused"),
        (["rooms", "--url", "nonsense"], 1, "--url"),
        (["rooms", "--data-dir", "empty"], 1, "council serve"),
        (["serve", "--auth", "none"], 1, "--auth"),
        (["serve"], 1, "in use"),
        (["read"], 2, "ROOM"),
    ],
)
def test_failures_are_plain(node, argv, status, complaint):
    finished = node.cli(*argv)
    assert (finished.returncode, finished.stdout) == (status, "")
    assert complaint in finished.stderr
    assert "Traceback" not in finished.stderr


@pytest.mark.slow
def test_cluster_warning_goes_to_stderr(nodes):
    first, second = nodes.mesh("first", "second")
    second.kill()
    finished = first.cli("rooms", "--cluster-wide", "--json")
    assert json.loads(output(finished))["rooms"] == []
    assert finished.stderr.startswith("Cluster Warning:")
    assert "second" in finished.stderr
