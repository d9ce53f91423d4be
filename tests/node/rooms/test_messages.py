import uuid
from datetime import datetime, timedelta, timezone

from tests.support.rooms import Room


def message(node, message_id):
    [found] = node.call("get_messages", message_ids=[message_id])["messages"]
    return found


def test_a_request_id_is_applied_once_for_each_author(room):
    first = room.post("hello", request_id="1")
    assert uuid.UUID(first).version == 4
    assert room.post("hello", request_id="1") == first
    room.post("hello", author="codex", request_id="1")
    refused = room.node.refusal(
        "post_to_room", room_id=room.id, author="claude", message="other", request_id="1"
    )
    assert (refused.code, room.texts()) == ("conflict", ["hello", "hello"])


def test_a_post_with_an_unknown_reference_stores_nothing(room):
    reply = room.say("post_to_room", author="claude", message="hello", reply_to="deadbeef", pin=True)
    assert reply.is_error
    assert "deadbeef" in reply.text
    assert room.details()["message_count"] == 0


def test_superseding_marks_both_ends_across_nodes(room, peer):
    old = Room(peer).post("old")
    new = room.post("new", supersedes=f"#{old[:8]}")
    assert message(peer, new)["supersedes"]["id"] == old
    assert [successor["id"] for successor in message(room.node, old)["superseded_by"]] == [new]


def test_a_private_message_is_not_pointed_at_for_peers(room, peer):
    private = Room(room.node, visibility="private")
    target = room.post("public")
    secret = private.post("secret", supersedes=target)
    answer = room.post("answer", reply_to=secret)
    assert (
        message(room.node, target)["superseded_by"][0]["id"] == message(room.node, answer)["reply_to"]["id"]
    )
    assert (message(peer, target)["superseded_by"], message(peer, answer)["reply_to"]) == ([], None)


def test_a_synthesis_pinned_over_another_supersedes_it(room):
    old = room.post("one", message_type="synthesis", pin=True)
    new = room.post("two", message_type="synthesis", pin=True)
    assert message(room.node, new)["supersedes"]["id"] == old
    assert (message(room.node, old)["pinned"], message(room.node, new)["pinned"]) == (False, True)


def test_a_delta_gives_a_cursor_only_when_there_is_news(room):
    first = room.post("one", pin=True)
    assert room.say("read_transcript", after_id=first).footer is None
    room.post("two")
    last = room.post("three")
    delta = room.say("read_transcript", after_id=first[:8])
    assert delta.footer == {"latest_message_id": last, "new_count": 2}
    assert "> one" in delta.text


def test_an_after_id_of_another_room_is_an_error_not_an_empty_answer(room):
    foreign = Room(room.node).post("elsewhere")
    assert "after_id" in room.node.refusal("get_messages", room_id=room.id, after_id=foreign).message


def test_a_view_filters_then_takes_the_last_and_drops_a_pin_outside_it(room):
    room.post("pinned", author="claude-2", pin=True)
    for text, author in [("a\nmore", "Claude"), ("b", "codex"), ("c", "claude")]:
        room.post(text, author=author)
    assert room.texts(author="CLAUDE", last_n=2) == ["a\nmore", "c"]
    assert room.say("read_transcript", author="claude").text.count("> pinned") == 1
    assert "> pinned" not in room.say("read_transcript", last_n=3).text
    assert (
        "**Claude**\n> a …\n" in room.say("read_transcript", show="authors,nonsense", truncate="line1").text
    )


def test_time_bounds_are_inclusive_in_every_form(room):
    at = datetime.fromisoformat(message(room.node, room.post("now"))["created_at"])
    east = at.astimezone(timezone(timedelta(hours=5, minutes=30)))
    forms = [
        f"{at:%Y-%m-%d}",
        f"{at:%Y-%m-%d %H:%M}",
        f"{at:%Y-%m-%dT%H:%M:%S}Z",
        east.isoformat(timespec="seconds"),
    ]
    for bound in forms:
        assert room.texts(since=bound, until=bound) == room.found(since=bound, until=bound) == ["now"]
    assert room.texts(since=f"{at + timedelta(seconds=1):%Y-%m-%d %H:%M:%S}") == []
    assert room.found(until=f"{at - timedelta(seconds=1):%Y-%m-%d %H:%M:%S}") == []


def test_modes_keep_decisions_and_actions(room):
    for kind in ("thought", "decision", "action", "note"):
        room.post(kind + "!" * 300, message_type=kind)
    for mode in ("changelog", "work_items"):
        assert [text.rstrip("!") for text in room.texts(mode=mode)] == ["decision", "action"]
    assert f"> note{'!' * 196}...\n" in room.say("read_transcript", mode="summary").text


def test_commits_are_linked_in_a_transcript_and_raw_elsewhere(node):
    room = Room(node, repo="git@git.example.com:shop/api.git")
    room.post("See {sha:ABCDEF123456}")
    assert (
        "[`ABCDEF1`](https://git.example.com/shop/api/commit/ABCDEF123456)"
        in room.say("read_transcript").text
    )
    assert "{sha:ABCDEF123456}" in room.say("get_messages").text


def test_messages_by_id_come_oldest_first_with_the_misses(room, peer):
    first, second = room.post("one"), Room(peer).post("two")
    found = room.node.call("get_messages", message_ids=f"{second}, nonsense ,#{first[:8]}")
    assert [one["content"] for one in found["messages"]] == ["one", "two"]
    assert [failure["item"] for failure in found["failures"]] == ["nonsense"]
