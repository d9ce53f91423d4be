import re
import secrets
import sqlite3
from contextlib import closing
from random import Random

import pytest

from council_node.app import open_node
from council_node.core.caller import OPERATOR
from council_node.core.scrubbing import scrub
from council_node.rooms.creation import insert_room
from council_node.rooms.messages.append import append
from council_node.rooms.messages.draft import Draft
from council_node.rooms.messages.lineage import purge, set_retracted
from council_node.rooms.messages.table import require_message
from council_node.store.folder import DATABASE_FILE
from tests.support.nodes import stored_bytes
from tests.support.rooms import Room
from tests.support.waiting import wait_until


def traces(node, words):
    """The index stores a token without the start that it shares with the one before, so look for its end."""
    stored = stored_bytes(node)
    return [word for word in words if word[-16:].encode() in stored]


def test_no_byte_of_any_revision_is_left(node, room):
    words = [secrets.token_hex(12) for _ in range(3)]
    first = room.post(f"{words[0]} " * 2000, pin=True, request_id="1")
    room.post("a neighbour")
    node.call("update_message", message_id=first, content=f"Key: {words[1]}", request_id="2")
    node.call("archive_room", room_id=room.id)
    retracted = room.post(words[2])
    node.call("delete_messages", message_ids=[retracted])
    node.call("delete_messages", message_ids=[first, retracted], purge=True, dry_run=True)
    assert traces(node, words) == words

    reply = node.say("delete_messages", message_ids=[first, retracted], purge=True)

    assert traces(node, words) == []
    assert all(part in reply.text for part in ("Purged 2 messages", "backups", "Slack"))
    assert room.texts(after_id=first) == room.found("neighbour") == ["a neighbour"]
    assert (room.details()["message_count"], room.details()["pinned"]) == (1, None)


async def test_no_copy_is_left_where_rows_moved_between_pages(tmp_path):
    rng = Random(0)
    words = [f"{number:06}zq" for number in range(1500)]
    doomed = rng.sample(words, 1000)

    def churn(tx):
        room = insert_room(tx, "busy", "public")
        ids = {
            word: append(tx, room, Draft("a", f"{word} " * rng.choice([3, 6, 15, 36, 90]))).id
            for word in words
        }
        for word in rng.sample(words, 400):
            set_retracted(tx, require_message(tx, ids[word]), retracted=True, by="somebody")
        for word in doomed:
            purge(tx, [require_message(tx, ids[word])])

    node = await open_node(tmp_path, "solo")
    try:
        await node.write(OPERATOR, churn)
        assert await scrub(node.store)
        stored = b"".join(path.read_bytes() for path in tmp_path.iterdir()).decode("latin-1")
        assert set(re.findall("[0-9]{6}zq", stored)) == set(words) - set(doomed)
    finally:
        await node.close()


def test_a_peer_without_a_key_is_refused_and_told_the_owner(room, peer):
    assert (
        peer.call("delete_messages", message_ids=[room.post("two")], purge=True, dry_run=True)["count"] == 1
    )
    refused = peer.refusal("delete_messages", message_ids=[room.post("one")], purge=True)
    assert (refused.code, refused.error["owner"]) == ("forbidden", room.node.name)
    assert room.texts() == ["two", "one"]


def test_links_to_a_purged_message_go_on_every_node(node, room, peer):
    far_room = Room(peer)
    parent = far_room.post("parent")
    purged = room.post("oops", reply_to=parent)
    near, far = room.post("near", supersedes=purged), far_room.post("far", reply_to=purged)
    for other in (near, far):
        node.call("link_messages", from_id=other, to_id=purged, relation="informs")

    node.call("delete_messages", message_ids=[purged], purge=True)

    assert [node.call("get_links", message_id=each)["links"] for each in (parent, near, far)] == [[], [], []]


@pytest.mark.slow
def test_a_long_read_postpones_the_erasing_and_a_crash_does_not_cancel_it(nodes):
    node, word = nodes.start(), secrets.token_hex(12)
    room = Room(node)
    message_id = room.post(word)
    with closing(sqlite3.connect(f"file:{node.data_dir / DATABASE_FILE}?mode=ro", uri=True)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM messages").fetchall()
        purged = node.call("delete_messages", message_ids=[message_id], purge=True)
        assert "the files of node solo" in purged["out_of_reach"][0]
        room.post("Writes go on.")
        node.kill()
    assert traces(node, [word])

    node.start()

    wait_until(lambda: not traces(node, [word]), "the scrub")
