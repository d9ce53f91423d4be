import re

import pytest

from council_node.app import open_node
from council_node.core.caller import OPERATOR
from council_node.core.transaction import Where
from council_node.features.archives.reading import load_entries, read_page
from council_node.features.archives.redaction import without
from council_node.features.archives.table import purge_from_archives, store_imported, store_snapshot
from council_node.rooms.creation import insert_room
from council_node.rooms.messages.append import append
from council_node.rooms.messages.draft import Draft
from tests.support.paging import pages
from tests.support.rooms import Room


def listed(node):
    return [archive["room_id"] for archive in node.call("list_archives")["archives"]]


def test_an_archive_is_read_whole_from_another_node_after_its_room_is_deleted(peer, room):
    room.post("Use tokens.", message_type="decision", pin=True)
    for number in range(4):
        room.post(f"part{number} " + "filler " * 6000)
    room.call("archive_room", delete=True)

    text = "\n".join(reply.text for reply in pages(peer, "read_archive", room_id=room.id))

    assert peer.refusal("read_room", room_id=room.id).code == "room_not_found"
    assert room.id in listed(peer)
    assert re.findall(r"part\d", text) == ["part0", "part1", "part2", "part3"]
    assert text.count("filler") == 24_000
    assert "Last decision" in text


def test_archiving_resolves_and_replaces(node):
    room = Room(node, tags="stale,auth")
    for texts in (["one"], ["one", "two"]):
        room.post(texts[-1])
        room.call("archive_room")
        assert [message["content"] for message in room.call("read_archive")["messages"]] == texts
    assert (room.details()["status"], room.details()["tags"]) == ("resolved", ["auth"])


def test_a_new_room_does_not_overwrite_what_is_left_of_an_old_one(node, room):
    room.post("The only copy")
    room.call("archive_room", delete=True)

    earlier = Room(node, id=room.id).call("archive_room")["earlier_archive"]

    assert "The only copy" in node.say("read_archive", room_id=earlier).text


def test_an_archive_is_as_private_as_its_room(node, peer):
    always, later = Room(node, visibility="private"), Room(node)
    public = Room(node, related_rooms=[always.id, later.id])
    for room in (public, later):
        room.call("archive_room")
    later.call("update_room", visibility="private")
    always.call("archive_room", delete=True)

    for room in (always, later):
        assert room.id in listed(node)
        assert room.id not in listed(peer)
        assert peer.refusal("read_archive", room_id=room.id).code == "not_found"
    assert peer.call("read_archive", room_id=public.id)["room"]["related_rooms"] == []


def test_retraction_and_purge_reach_an_earlier_archive(node, room):
    first = room.post("Regretted", message_type="decision", pin=True)
    room.call("archive_room")
    edited = node.call("update_message", message_id=first, content="Reworded")["message_id"]

    for change, shown in (({}, False), ({"restore": True}, True), ({"purge": True}, False)):
        node.call("delete_messages", message_ids=[edited], **change)
        assert ("Regretted" in str(room.call("read_archive"))) is shown


@pytest.mark.parametrize(
    ("archive", "message", "left"),
    [
        ("**a:**\nThe key is hunter2.\n", "The key is hunter2.", "**a:**\nX\n"),
        ("**a:**\nok\n\nA token.\n", "ok", "**a:**\nX\n\nA token.\n"),
        ("See [`abc1234`](https://example.com/c) now", "See {sha:abc1234ff} now", "X"),
        ("y" * 300 + "...\n" + "y" * 400, "y" * 400, "X...\nX"),
    ],
)
def test_a_message_is_taken_out_of_an_imported_text(archive, message, left):
    assert without(archive, [message], "X") == left


async def test_imported_and_long_archives_are_paged(tmp_path):
    text = "".join(f"Line {number} of an old archive\n" for number in range(9000))

    def fill(tx):
        assert store_imported(tx, "old", text + "A leaked password", 1, private=False)
        assert not store_imported(tx, "old", "Again", 2, private=False)
        purge_from_archives(tx, [], ["A leaked password"])
        room = insert_room(tx, "long", "public")
        for number in range(450):
            append(tx, room, Draft("claude", str(number)))
        store_snapshot(tx, room)

    def read_all(tx):
        for archive in load_entries(tx, Where(), 2):
            parts = [read_page(tx, archive, None)]
            while parts[-1].next_page:
                parts.append(read_page(tx, archive, parts[-1].next_page))
            yield parts

    node = await open_node(tmp_path, "solo")
    try:
        await node.write(OPERATOR, fill)
        long, old = await node.read(OPERATOR, lambda tx: list(read_all(tx)))
    finally:
        await node.close()

    assert (len(long), len(old)) == (3, 3)
    assert [int(message.content) for part in long for message in part.messages] == list(range(450))
    assert "".join(part.text for part in old) == text + "[purged]"
