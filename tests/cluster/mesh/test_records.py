"""Records between real meshes on loopback."""

import asyncio
import random

import pytest

from council_node.app import hooks
from council_node.base.errors import Conflict
from council_node.base.model import Model
from council_node.core.caller import SYSTEM
from council_node.core.records import replica
from council_node.core.records.model import BUCKETS, Record, RecordId, Version
from council_node.core.records.table import Kind
from council_node.core.transaction import Identity, Reading, Writing
from council_node.store import Store


class Note(Model):
    text: str


NOTES = Kind("note", Note)


async def write(store, node_id, work):
    return await store.write(lambda tx: work(Writing(tx, SYSTEM, Identity(node_id, node_id), hooks())))


async def read(store, work):
    return await store.read(lambda db: work(Reading(db, SYSTEM, Identity("", ""), hooks())))


async def texts(store):
    return [note.text for note in await read(store, NOTES.select)]


async def until_it_holds(store, expected):
    async with asyncio.timeout(30):
        seen = store.events.latest
        while await texts(store) != expected:
            await store.events.grown_past(seen)
            seen = store.events.latest


@pytest.fixture
async def stores(tmp_path):
    opened = {name: await Store.open(tmp_path / name) for name in "abc"}
    yield opened
    for store in opened.values():
        await store.close()


async def hand_over(source, target):
    ids = list(await read(source, lambda tx: replica.versions_in(tx, range(BUCKETS))))
    records, _ = await read(source, lambda tx: replica.parcel(tx, ids))
    await write(target, "", lambda tx: replica.merge(tx, records))
    return records


@pytest.mark.parametrize("seed", range(3))
async def test_any_order_of_writes_and_merges_ends_in_agreement(stores, seed):
    rng = random.Random(seed)
    for step in range(60):
        name, other = rng.sample("abc", 2)
        key, note = str(rng.randrange(6)), Note(text=str(step))
        await rng.choice(
            [
                lambda: write(stores[name], name, lambda tx: NOTES.put(tx, key, note)),  # noqa: B023
                lambda: write(stores[name], name, lambda tx: NOTES.delete(tx, key)),  # noqa: B023
                lambda: hand_over(stores[name], stores[other]),  # noqa: B023
            ]
        )()
    for source, target in ("ab", "bc", "ca", "ab"):
        await hand_over(stores[source], stores[target])

    a, b, c = [(await texts(it), await read(it, replica.fingerprints)) for it in stores.values()]
    assert a == b == c
    assert any(a[1])


async def test_a_final_version_beats_any_counter_and_cannot_be_undone(stores):
    a = stores["a"]
    await write(a, "a", lambda tx: NOTES.put(tx, "key", Note(text="revoked"), final=True))
    later = Record(RecordId("note", "key"), Version(False, 2**62, "z"), '{"text": "valid"}')
    for store in (a, stores["b"]):
        await write(store, "", lambda tx: replica.merge(tx, [later]))
    await hand_over(a, stores["b"])

    assert await texts(a) == await texts(stores["b"]) == ["revoked"]
    with pytest.raises(Conflict, match="for good"):
        await write(a, "a", lambda tx: NOTES.put(tx, "key", Note(text="valid")))


async def test_a_local_record_leaves_no_trace_and_a_withdrawn_one_only_a_tombstone(stores):
    a, b = stores["a"], stores["b"]
    await write(a, "a", lambda tx: NOTES.put(tx, "1", Note(text="local"), local=True))
    assert not any(await read(a, replica.fingerprints))
    await write(a, "a", lambda tx: NOTES.put(tx, "2", Note(text="shared")))
    await hand_over(a, b)
    assert await texts(b) == ["shared"]

    await write(a, "a", lambda tx: NOTES.put(tx, "2", Note(text="withdrawn"), local=True))
    assert [(it.id.key, it.body) for it in await hand_over(a, b)] == [("2", None)]
    await hand_over(b, a)

    assert (await texts(a), await texts(b)) == (["local", "withdrawn"], [])
    assert await read(a, replica.fingerprints) == await read(b, replica.fingerprints)


async def test_a_newcomer_catches_up_while_the_author_is_down(loopback, monkeypatch):
    monkeypatch.setattr(replica, "PARCEL_CHARACTERS", 2000)
    a, b = await loopback.cluster("ab")
    expected = [f"{number:03}" * 100 for number in range(300)]
    await write(
        loopback.stores["a"], "a", lambda tx: [NOTES.put(tx, it[:3], Note(text=it)) for it in expected]
    )
    await a.records.push([RecordId("note", text[:3]) for text in expected])
    await until_it_holds(loopback.stores["b"], expected)
    await loopback.stop("a")

    await loopback.start("c", b.address)

    await until_it_holds(loopback.stores["c"], expected)
