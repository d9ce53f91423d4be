"""A copy made from a snapshot and the log's changes equals its source."""

from functools import partial
from random import Random

import pytest

from council_node.app import open_node
from council_node.base.errors import RoomMoving, RoomNotFound
from council_node.core.caller import SYSTEM
from council_node.core.scrubbing import request_scrub, scrub
from council_node.features.search.index import WordIndexer
from council_node.replication.rows import export
from council_node.replication.rows.storing import drop_head, drop_some_rows, store_rows
from council_node.rooms.creation import insert_room
from council_node.rooms.fences import Fence, lower_fence, raise_fence
from council_node.rooms.messages.append import append
from council_node.rooms.messages.derived import reindexing
from council_node.rooms.messages.draft import Draft
from council_node.rooms.table import change_room
from council_node.store import FellBehind
from tests.support.copies import rows_of


@pytest.fixture
async def pair(tmp_path):
    made = [await open_node(tmp_path / name, name) for name in ("owner", "copy")]
    yield made
    for node in made:
        await node.close()


def new_room(node, name, visibility="public"):
    return node.write(SYSTEM, lambda tx: insert_room(tx, name, visibility))


def post(node, room, text, **more):
    return node.write(SYSTEM, lambda tx: append(tx, room, Draft("ada", text, **more)))


def changes(node, position, *rooms):
    return node.read(SYSTEM, partial(export.changes_since, position=position, uids={it.uid for it in rooms}))


def change_something(tx, rooms, rng):
    room = rng.choice(rooms)
    keys = [key for (key,) in tx.rows("SELECT key FROM messages")]
    action = rng.choice(["post", "post", "post", "retract", "delete", "relate"]) if keys else "post"
    if action == "post":
        append(tx, room, Draft(rng.choice(["ada", "bo"]), f"word @cy {rng.random()}"))
    elif action == "relate":
        tx.execute("DELETE FROM room_relations WHERE room_uid = ?", (room.uid,))
        for name in rng.sample("abcd", 3):
            tx.execute("INSERT INTO room_relations VALUES (?, ?, NULL)", (room.uid, name))
    else:
        key = rng.choice(keys)
        statement = "UPDATE messages SET retracted_at = 1" if action == "retract" else "DELETE FROM messages"
        with reindexing(tx, [key]):
            tx.execute(f"{statement} WHERE key = ?", (key,))


@pytest.mark.parametrize("seed", range(3))
async def test_a_copy_taken_during_writes_ends_equal(pair, seed, monkeypatch):
    monkeypatch.setattr(export, "PAGE_ROWS", 7)
    (owner, copy), rng = pair, Random(seed)
    rooms = [await new_room(owner, name) for name in ("one", "two")]
    change = partial(owner.write, SYSTEM, partial(change_something, rooms=rooms, rng=rng))
    for _ in range(30):
        await change()
    position = owner.store.events.latest
    for room in rooms:
        bookmark = None
        while True:
            page = await owner.read(SYSTEM, partial(export.snapshot_page, uid=room.uid, bookmark=bookmark))
            await copy.write(SYSTEM, partial(store_rows, parts=page.parts))
            await change()
            if not (bookmark := page.next):
                break
    while position < owner.store.events.latest:
        news = await changes(owner, position, *rooms)
        await copy.write(SYSTEM, partial(store_rows, parts=news.parts))
        position = news.position

    for room in rooms:
        assert rows_of(copy.store.path, room.uid) == rows_of(owner.store.path, room.uid)
    assert await owner.services[WordIndexer].caught_up(60)
    found = "SELECT count(*) FROM message_words WHERE message_words MATCH 'word'"
    counts = [await node.read(SYSTEM, lambda tx: tx.value(found)) for node in pair]
    assert counts[0] == counts[1] > 0

    await copy.write(SYSTEM, partial(drop_head, uid=rooms[0].uid))
    while await copy.write(SYSTEM, partial(drop_some_rows, uid=rooms[0].uid)):
        pass
    assert rows_of(copy.store.path, rooms[0].uid) == {}
    assert rows_of(copy.store.path, rooms[1].uid) == rows_of(owner.store.path, rooms[1].uid)


async def test_nothing_of_a_private_room_is_copied(pair):
    owner, _ = pair
    public, hidden = await new_room(owner, "open"), await new_room(owner, "hidden", "private")
    first = await post(owner, public, "question")
    secret = await post(owner, hidden, "aside", reply_to=first.id)
    await post(owner, public, "answer", reply_to=secret.id)

    news = await changes(owner, 0, public, hidden)
    assert news.withdrawn == [hidden.uid]
    assert "answer" in news.model_dump_json()
    assert secret.id not in news.model_dump_json()
    with pytest.raises(RoomNotFound):
        await owner.read(SYSTEM, partial(export.snapshot_page, uid=hidden.uid))


async def test_changes_are_still_logged_after_a_scrub(pair):
    owner, _ = pair
    room = await new_room(owner, "one")
    await owner.write(SYSTEM, request_scrub)
    assert await scrub(owner.store)
    position = owner.store.events.latest
    await post(owner, room, "later")
    assert "later" in (await changes(owner, position, room)).model_dump_json()
    with pytest.raises(FellBehind):
        await changes(owner, position + 100, room)


async def test_a_fenced_room_takes_no_write(pair):
    owner, _ = pair
    room, other = await new_room(owner, "one"), await new_room(owner, "two")
    await owner.write(SYSTEM, partial(raise_fence, fence=Fence(room.uid, "heir", 2)))
    with pytest.raises(RoomMoving):
        await post(owner, room, "late")
    with pytest.raises(RoomMoving):
        await owner.write(SYSTEM, lambda tx: change_room(tx, room, topic="late"))
    await post(owner, other, "fine")
    await owner.write(SYSTEM, partial(lower_fence, uid=room.uid))
    await post(owner, room, "again")
    assert len(rows_of(owner.store.path, room.uid)["messages"]) == 1
