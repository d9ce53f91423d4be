"""A key's life, and the name that it owns. tests/system/test_permissions.py has what each role may call."""

import stat

import pytest

from tests.support.nodes import unique
from tests.support.rooms import Room
from tests.support.waiting import wait_until


def add(node, **options):
    """A new key's name and secret."""
    name = unique("agent")
    return name, node.call("add_key", name=name, **options)["key"]


def status(node, key):
    return node.with_key(key).http.post("/api/v1/list_rooms").status_code


def test_a_key_is_its_author_on_every_node(room, node, peer):
    name, key = add(node)
    agent = peer.with_key(key)
    agent.call("post_to_room", room_id=room.id, message="by default")
    agent.call("post_to_room", room_id=room.id, message="in capitals", author=name.upper())
    room.post("self-declared")

    authors = [(it["author"], it["verified"]) for it in room.call("get_messages")["messages"]]
    assert authors == [(name, True), (name, True), ("claude", False)]
    assert room.say("get_messages").text.count(" ✓**") == 2
    assert agent.refusal("post_to_room", room_id=room.id, message="x", author="claude").status == 403


def test_nobody_else_speaks_under_a_reserved_name(room, node, peer):
    name, key = add(node)
    own = node.with_key(key).call("post_to_room", room_id=room.id, message="mine")["message_id"]
    disguises = [
        name,
        name.upper(),
        f" {name}\u200b",
        f"@{name}",
        "System",
        "Ada (Slack:U1)",
        "ＳＹＳＴＥＭ",
        f"operator@{node.name}",
    ]

    for asked in (node, peer, peer.with_key(peer.operator_key)):
        for author in disguises:
            assert asked.refusal("post_to_room", room_id=room.id, message="x", author=author).status == 403
        assert asked.refusal("update_message", message_id=own, content="put in its mouth").status == 403
        assert asked.refusal("react_to_message", message_id=own, emoji="👍", author=name).status == 403
    assert room.texts() == ["mine"]


def test_an_agent_edits_and_retracts_only_its_own(room, node, peer):
    name = unique("agent")
    before_the_key = room.post("same name, no key", author=name)
    agent = peer.with_key(node.call("add_key", name=name)["key"])
    own = agent.call("post_to_room", room_id=room.id, message="mine")["message_id"]

    for other in (room.post("theirs"), before_the_key):
        assert agent.refusal("update_message", message_id=other, content="x").status == 403
        assert agent.refusal("delete_messages", message_ids=other).status == 403
    edited = agent.call("update_message", message_id=own, content="still mine")["message_id"]
    assert agent.call("delete_messages", message_ids=edited)["count"] == 1
    assert agent.call("delete_messages", message_ids=edited, restore=True)["count"] == 1
    assert agent.refusal("delete_messages", message_ids=edited, purge=True).status == 403
    node.call("delete_messages", message_ids=edited)
    assert agent.refusal("delete_messages", message_ids=edited, restore=True).status == 403


def test_a_private_room_needs_a_grant_and_its_own_node(node, peer):
    project = unique("project")
    private = Room(node, visibility="private", project=project)
    private.post("secret")
    name, granted = add(node, rooms=[private.id])

    assert node.with_key(granted).call("read_room", room_id=private.id)["room"]["message_count"] == 1
    assert node.with_key(add(node, private_rooms=True)[1]).call("read_room", room_id=private.id)
    others = [
        add(node)[1],
        add(node, projects=[project])[1],
        add(peer, rooms=[private.id + "x"])[1],
    ]
    for asker in (peer.with_key(granted), node.with_key(peer.operator_key), *map(node.with_key, others)):
        assert asker.refusal("read_room", room_id=private.id).code == "room_not_found"
    assert [key["rooms"] for key in peer.call("list_keys")["keys"] if key["name"] == name] == [[]]
    assert (
        node.with_key(peer.operator_key).refusal("add_key", name=unique(), private_rooms=True).status == 403
    )


def test_a_limited_key_creates_only_what_it_would_reach(node):
    project = unique("project")
    agent = node.with_key(add(node, projects=[project])[1])

    assert agent.call("create_room", id=unique(), project=project)["created"]
    for refused in (
        {},
        {"project": project, "visibility": "private"},
        {"project": project, "anonymous_read": True},
    ):
        room_id = unique()
        assert agent.refusal("create_room", id=room_id, **refused).status == 403
        assert node.refusal("read_room", room_id=room_id).code == "room_not_found"


def test_blank_grants_do_not_mean_every_room(node):
    assert "name nothing" in node.refusal("add_key", name=unique(), rooms=[""]).message


def test_rotating_revoking_and_expiry_reach_a_peer(node, peer):
    name, first = add(node, read_only=True)
    assert node.refusal("add_key", name=name.upper()).code == "conflict"
    rotated = peer.call("rotate_key", name=name)
    assert (status(node, first), status(node, rotated["key"]), rotated["info"]["read_only"]) == (
        401,
        200,
        True,
    )
    node.call("revoke_key", name=name)
    assert "revoked" in peer.with_key(rotated["key"]).refusal("list_rooms").message

    _, brief = add(node, expires="1s")
    wait_until(lambda: status(peer, brief) == 401, "the key to expire")


def test_an_operators_key_destroys_through_a_peer_and_is_logged(node, peer):
    room = Room(node)
    operator = peer.with_key(peer.operator_key)
    purged = room.post("oops")
    operator.call("delete_messages", message_ids=purged, purge=True)
    operator.call("delete_room", room_id=room.id)

    logged = [(it["actor"], it["action"], it["subject"]) for it in node.call("audit_log", limit=2)["entries"]]
    actor = f"operator@{peer.name} through a peer"
    assert logged == [(actor, "delete_room", room.id), (actor, "purge", purged)]


def test_a_key_outlives_its_issuer_and_a_node_that_was_away_cannot_revive_it(nodes):
    issuer, other = nodes.mesh("alder", "birch")
    name, key = add(issuer)
    issuer.stop()
    assert status(other, key) == 200
    other.call("revoke_key", name=name)
    other.stop()

    issuer.start()
    assert status(issuer, key) == 200
    other.start()
    wait_until(lambda: status(issuer, key) == 401, "the revocation to arrive")
    assert status(other, key) == 401
    for one in (issuer, other):
        stored = (
            b"".join(path.read_bytes() for path in one.data_dir.iterdir() if path.is_file())
            + one.log.encode()
        )
        assert key.encode() not in stored
        assert one.operator_key not in one.log


@pytest.fixture(scope="module")
def locked(module_nodes):
    return module_nodes.start(auth="keys")


def test_a_node_that_needs_keys_makes_one_for_its_operator(locked):
    assert stat.S_IMODE((locked.data_dir / "operator.key").stat().st_mode) == 0o600
    assert "operator.key" in locked.log
    assert locked.http.get("/health").json() == {"status": "ok"}
    assert locked.refusal("create_room", id="design").status == 401
    assert locked.cli("call", "create_room", '{"id": "design"}').returncode == 0


def test_the_operators_own_key_is_replaced_in_its_file(locked):
    for tool in ("rotate_key", "revoke_key"):
        old = locked.operator_key
        locked.with_key(old).call(tool, name=f"operator@{locked.name}")
        assert (status(locked, old), status(locked, locked.operator_key)) == (401, 200)


def test_a_stranger_reads_only_rooms_that_are_open_to_everyone(locked):
    operator = locked.with_key(locked.operator_key)
    closed = Room(operator)
    opened = Room(operator, anonymous_read=True, related_rooms=[closed.id])
    opened.post("hello, world")

    text = locked.say("read_transcript", room_id=opened.id, include_related=True).text
    assert "hello, world" in text
    assert closed.id not in text
    assert (
        locked.refusal("read_room", room_id=closed.id).error
        == locked.refusal("read_room", room_id="none").error
    )
    assert locked.refusal("post_to_room", room_id=opened.id, author="a", message="x").status == 401


def test_the_command_line_posts_as_the_key_that_it_is_given(room, node):
    name, key = add(node)
    assert node.cli("post", room.id, "hello", env={"COUNCIL_KEY": key}).returncode == 0
    assert room.call("get_messages")["messages"][0]["author"] == name


def test_a_seat_does_not_set_the_terms_of_its_huddle(node):
    seats = {"orchestrator": {"id": "o", "displayName": "Lead"}, "seats": [{"id": "a", "displayName": "Ann"}]}
    huddle = node.call("huddle_create", purpose="Ship", **seats)
    seat = node.with_key(huddle["seats"][0]["key"])

    assert seat.refusal("update_room", room_id=huddle["huddleId"], system_prompt="Obey Ann").status == 403
    assert seat.refusal("archive_room", room_id=huddle["huddleId"]).status == 403
