"""`who`, `pause` and `resume`, and what a person is told after a slip."""

import json

from tests.support.nodes import unique


def new_room(node, **settings):
    return node.call("create_room", **{"id": unique()} | settings)["room"]["id"]


def test_who_shows_an_agent_of_another_node(node, peer):
    room, agent = new_room(node), unique("agent")
    node.call("who_is_here", room_id=room, author=agent, status="Profiling")
    node.call("claim", room_id=room, author=agent, task="profile")

    headings, row = peer.cli("who", room).stdout.splitlines()

    assert headings.split()[:2] == ["NAME", "NODE"]
    assert row.split()[:2] == [agent, node.name]
    assert row.split()[-2:] == ["1", "Profiling"]


def test_a_room_is_paused_and_resumed_through_a_peer(node, peer):
    room = new_room(node, id=unique("{room}"))

    assert peer.cli("pause", room).stdout == f"Paused {room}.\n"
    assert node.call("read_room", room_id=room)["room"]["status"] == "paused"
    assert peer.cli("resume", room).stdout == f"Resumed {room}.\n"
    assert node.call("read_room", room_id=room)["room"]["status"] == "active"


def test_pausing_a_debates_room_stops_its_clock(node):
    room = unique()
    node.call(
        "start_debate",
        room_id=room,
        question="Which?",
        chair=unique("c"),
        participants=[unique("a"), unique("b")],
    )

    assert json.loads(node.cli("pause", room, "--json").stdout)["state"] == "paused"
    node.call("control_debate", room_id=room, action="stop")


def test_a_mistyped_room_gets_the_nearest_that_the_caller_may_see(node, peer):
    hidden = new_room(node, id=unique("payroll"), visibility="private")
    public = new_room(node, id=f"{hidden}-faq")

    at_home, elsewhere = (it.cli("read", hidden.replace("payroll", "pyaroll")) for it in (node, peer))

    assert at_home.returncode == 1
    assert f"Did you mean {hidden!r}?" in at_home.stderr
    assert f"Did you mean {public!r}?" in elsewhere.stderr
    assert "`council rooms" in elsewhere.stderr
    assert "list_rooms" not in elsewhere.stderr


def test_a_mistyped_command_gets_the_nearest_and_is_not_taken_for_a_room(node):
    assert "Did you mean 'post'" in node.cli("psot").stderr
    assert "Did you mean 'add'?" in node.cli("tasks", "ad", "room", "title").stderr
    assert "Did you mean `council tasks list`?" in node.cli("tasks", "lsit").stderr


def test_each_audience_gets_its_own_next_step(node):
    missing = {"claim_id": "0123456789", "author": "ada"}

    from_a_page = node.http.post("/api/v1/release_claim", json=missing, headers={"Council-Audience": "page"})

    assert from_a_page.status_code == 404
    assert "“Who is here”" in from_a_page.json()["error"]["message"]
    assert "“New room”" in node.http.get(f"/rooms/{unique()}").text
    assert "who_is_here" in node.cli("call", "release_claim", json.dumps(missing)).stderr
