"""Edits, retractions, pins, reactions, moves and forks."""

from tests.support.nodes import unique
from tests.support.rooms import Room
from tests.system.test_needs import needs


def message(node, message_id):
    [found] = node.call("get_messages", message_ids=[message_id])["messages"]
    return found


def edit(node, message_id, content, **more):
    return node.call("update_message", message_id=message_id, content=content, **more)["message_id"]


def test_an_edit_keeps_its_pin_reactions_replies_and_links(room, peer):
    old = room.post("walrus", message_type="plan", mentions=["codex"], pin=True)
    answer = room.post("yes", reply_to=old)
    peer.call("react_to_message", message_id=old, emoji="👍", author="codex")
    peer.call("link_messages", from_id=old, to_id=answer, relation="informs")

    footer = peer.say("update_message", message_id=old[:8], content="narwhal").footer

    new = message(peer, footer["message_id"])
    assert (footer["revises"], footer["room_id"]) == (old, room.id)
    assert (new["pinned"], new["reactions"], new["mentions"]) == (True, {"👍": ["codex"]}, ["codex"])
    assert (new["author"], new["message_type"], room.details()["message_count"]) == ("claude", "plan", 2)
    assert (room.found("walrus"), room.found("narwhal")) == ([], ["narwhal"])
    links = peer.call("get_links", message_id=new["id"])["links"]
    assert {(link["from_id"], link["relation"], link["to_id"]) for link in links} == {
        (new["id"], "revises", old),
        (new["id"], "informs", answer),
        (answer, "reply", new["id"]),
    }


def test_an_edit_drops_only_the_mentions_that_it_takes_out_of_the_text(room, node):
    dana = unique("dana")
    room.post("Here", author="codex")
    named = edit(node, room.post(f"@{dana} and @bo", mentions=["cy"]), "Only @Bo")
    assert message(node, named)["mentions"] == ["cy", "bo"]
    assert needs(node, room, person=dana) == []
    assert message(node, edit(node, room.post("@all look"), "Never mind"))["mentions"] == []


def test_a_stale_edit_is_told_what_is_current(room, peer):
    old = room.post("one")
    new = edit(peer, old, "two", expected_content="one")

    assert peer.refusal("update_message", message_id=old, content="x").error["head"] == new
    stale = {"message_id": new, "content": "x", "expected_content": "one"}
    assert peer.refusal("update_message", **stale).error["text"] == "two"
    assert peer.say("update_message", **stale).text.endswith("> two")
    assert room.texts() == ["two"]


def test_retraction_hides_every_revision_until_it_is_restored(room, peer):
    old = room.post("walrus one")
    new = edit(peer, old, "walrus two")
    assert "walrus two" in peer.say("delete_messages", message_ids=[old], dry_run=True, purge=False).text

    assert peer.call("delete_messages", message_ids=[old, new], author="codex")["count"] == 1

    for reply in (
        peer.say("get_messages", message_ids=[old], history=True),
        peer.say("get_links", message_id=old),
        peer.say("update_message", message_id=new, content="x", expected_content="?"),
        peer.say("delete_messages", message_ids=[old], dry_run=True, restore=True),
        room.say("read_transcript"),
    ):
        assert "retracted" in reply.text
        assert "walrus" not in reply.text
    assert room.found("walrus") == []
    restored = peer.call("delete_messages", message_ids=[new, "deadbeef"], restore=True, purge=True)
    assert (restored["count"], [failed["item"] for failed in restored["failures"]]) == (1, ["deadbeef"])
    assert (room.found("walrus"), message(peer, old)["content"]) == (["walrus two"], "walrus one")


def test_pins_and_reactions_toggle(room, peer):
    first, second = room.post("one", pin=True), room.post("two")
    pin = {"room_id": room.id, "message_id": second}
    assert peer.call("pin_message", **pin)["replaced"] == first
    assert not peer.call("pin_message", **pin)["pinned"]
    assert room.details()["pinned"] is None
    assert room.id in peer.refusal("pin_message", room_id=Room(room.node).id, message_id=first).message

    def react(author, **more):
        return peer.call("react_to_message", message_id=first, emoji="ok", author=author, **more)["reactions"]

    assert react("a", request_id="1") == react("a", request_id="1") == {"ok": ["a"]}
    assert react("b") == {"ok": ["a", "b"]}
    assert react("a") == {"ok": ["b"]}


def test_a_move_takes_the_history_and_leaves_cursors_working(room, peer):
    target = Room(room.node)
    old = room.post("one", pin=True)
    new = edit(peer, old, "walrus")
    stays, read_up_to = room.post("stays"), target.post("before")

    moved = peer.call("move_messages", message_ids=[old, read_up_to], target_room_id=target.id)

    assert (moved["moved"], moved["already_there"]) == (1, 1)
    assert target.texts(after_id=read_up_to) == target.found("walrus") == ["walrus"]
    assert (room.texts(after_id=new), room.details()["pinned"]) == (["stays"], None)
    assert [message(peer, each)["room_id"] for each in (old, stays)] == [target.id, room.id]


def test_a_move_between_owners_is_refused_naming_both(room, peer):
    refused = peer.refusal("move_messages", message_ids=[room.post("one")], target_room_id=Room(peer).id)
    assert room.node.name in refused.message
    assert peer.name in refused.message
    assert room.texts() == ["one"]


def test_moving_out_of_a_private_room_is_said_plainly(node, room):
    secret = Room(node, visibility="private").post("one")
    assert "Now public" in node.say("move_messages", message_ids=[secret], target_room_id=room.id).text
    assert (
        "Now public" not in node.say("move_messages", message_ids=[secret], target_room_id=Room(node).id).text
    )


def test_a_fork_is_made_once_at_the_sources_owner(node, peer):
    room, name = Room(node, project="shop"), unique()
    _, start, _ = (room.post(text) for text in ("one", "two", "three"))
    call = {"start_message_id": start, "new_room_id": name, "request_id": "1"}

    first, again = (peer.say("fork_thread", **call).footer for _ in range(2))

    assert (
        first
        == again
        == {"source_room": room.id, "new_room": name, "messages_moved": 2, "owner_node": node.name}
    )
    [fork] = peer.call("read_transcript", room_id=name)["transcripts"]
    assert ([each["content"] for each in fork["messages"]], room.texts()) == (["two", "three"], ["one"])
    assert (fork["room"]["project"], fork["room"]["related_rooms"]) == ("shop", [room.id])
    assert room.details()["related_rooms"] == [name]
    assert peer.refusal("create_room", id=name).code == "room_taken"


def test_a_fork_to_a_taken_name_moves_nothing(room, peer):
    start = room.post("one")
    for taken in (Room(room.node), Room(peer)):
        assert peer.refusal("fork_thread", start_message_id=start, new_room_id=taken.id).status == 409
    assert (room.texts(), room.details()["related_rooms"]) == (["one"], [])


def test_a_fork_of_a_private_room_is_private(node, peer):
    start, name = Room(node, visibility="private").post("one"), unique()
    assert node.call("fork_thread", start_message_id=start, new_room_id=name)["visibility"] == "private"
    assert peer.refusal("read_room", room_id=name).code == "room_not_found"
