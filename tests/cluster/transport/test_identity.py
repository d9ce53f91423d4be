"""Namesakes, copied data folders and strangers are reported, and damage nothing."""

import asyncio
import sqlite3
from contextlib import closing

import pytest

from council_cluster.mesh.conflicts import THIS_IS_A_COPY
from council_cluster.mesh.mesh import Mesh, MeshConfig
from council_cluster.transport.duplicate_id import DuplicateIdCheck
from council_cluster.transport.envelope import Answer, Envelope, Unreachable
from council_node.core.status import Health
from council_node.store import Store
from council_proto.twins_pb2 import Claimant
from tests.cluster.loopback import COOKIE, database, free_address, room, states, status_of, until

CALL = Envelope("ping", b"", b"")


async def start_as(loopback, label, node_id, *seeds, name=None, listen="127.0.0.1:0", rooms=()):
    """A node in a folder of its own, which answers every call with its label."""

    async def answer(envelope, sender):
        return Answer(label.encode())

    store = loopback.stores[label] = await Store.open(loopback.folder / label)
    config = MeshConfig(COOKIE, listen, seeds=seeds)
    mesh = loopback.meshes[label] = Mesh(config, database(store, node_id, name), answer, Health)
    await mesh.start(rooms)
    return mesh


def copy_folder(loopback, source, target):
    (database,) = (loopback.folder / source).glob("*.db")
    (loopback.folder / target).mkdir()
    with (
        closing(sqlite3.connect(database)) as original,
        closing(sqlite3.connect(loopback.folder / target / database.name)) as copy,
    ):
        original.backup(copy)


async def who_answers(mesh, node_id):
    return (await mesh.call(node_id, CALL, 10)).body.decode()


async def reported_once(mesh, words, caplog):
    await until(lambda: any(words in warning for warning in mesh.status().warnings))
    for _ in range(2):
        await mesh.conflicts.log_new()
    return sum(words in message for message in caplog.messages)


async def test_duplicate_names_are_reported_and_kept_apart(loopback, caplog):
    a = await start_as(loopback, "a", "a", name="laptop")
    b = await start_as(loopback, "b", "b", a.address, name="laptop")
    await reported_once(b, "2 nodes are named 'laptop' (ids a, b)", caplog)
    assert await reported_once(a, "2 nodes are named 'laptop' (ids a, b)", caplog) == 2  # Once by each.
    assert (await who_answers(a, "b"), await who_answers(b, "a")) == ("b", "a")


async def test_a_copy_stays_out_and_the_cluster_keeps_the_original(loopback, caplog):
    b = await loopback.start("b")
    a = await start_as(loopback, "a", "a", b.address, rooms=[room("design")])
    await until(lambda: b.owner_of("design") == "a")
    copy_folder(loopback, "a", "copy")
    incarnation = a._view.me.incarnation

    copy = await start_as(loopback, "copy", "a", rooms=[room("forked")])
    assert await reported_once(copy, THIS_IS_A_COPY, caplog) == 1
    for witness in (a, b):
        await reported_once(witness, "A copy of node node-a's data folder", caplog)
    with pytest.raises(Unreachable, match="copy"):
        await copy.call("b", CALL, 10)
    newcomer = await loopback.start("n", copy.address)
    await until(lambda: "copied data folder" in newcomer.status().seeds[0].problem)

    await loopback.stop("copy")  # Its goodbye must not be taken for the original's.
    assert (await who_answers(b, "a"), status_of(b, "a").address) == ("a", a.address)
    assert (b.owner_of("design"), b.owner_of("forked")) == ("a", None)
    assert (states(b), a._view.me.incarnation) == ({"a": "alive"}, incarnation)


@pytest.mark.parametrize("dialler", ["copy", "original"])
async def test_duplicates_that_know_only_each_other_settle_it(loopback, dialler):
    address = free_address()
    a = await start_as(loopback, "a", "a", *([address] if dialler == "original" else []))
    copy = await start_as(loopback, "copy", "a", *([a.address] if dialler == "copy" else []), listen=address)
    await until(lambda: copy.is_copy)
    assert (a.is_copy, copy.status().warnings) == (False, [THIS_IS_A_COPY])


async def test_a_copy_that_got_in_unseen_gives_way_to_the_original(loopback):
    address = free_address()
    a = await start_as(loopback, "a", "a", address, rooms=[room("design")])
    b = await loopback.start("b")
    copy = await start_as(loopback, "copy", "a", b.address, rooms=[room("forked")])
    assert await who_answers(b, "a") == "copy"

    await loopback.start("c", b.address, listen=address)
    await until(lambda: copy.is_copy and status_of(b, "a").address == a.address and b.owner_of("design"))
    assert (await who_answers(b, "a"), b.owner_of("forked"), a.is_copy) == ("a", None, False)


def test_a_late_call_from_before_a_restart_ousts_nobody():
    restarted = DuplicateIdCheck(ask_known_process=None)
    for age in (100, 200):
        assert restarted.judge("a", Claimant(token="dead", seconds_running=age)).rival
    assert not restarted.is_copy


async def test_a_moved_folder_rejoins_as_itself(loopback):
    _, b = await loopback.cluster("ab")
    await loopback.stop("a")
    (loopback.folder / "a").rename(loopback.folder / "moved")
    moved = await start_as(loopback, "moved", "a")
    await until(lambda: states(b) == {"a": "alive"})
    assert (await who_answers(b, "a"), b.status().warnings, moved.status().warnings) == ("moved", [], [])


@pytest.mark.parametrize(
    "stranger", ["a node with another cookie", "another node of this cluster", "a program that is no node"]
)
async def test_a_stranger_at_an_old_address_is_named_and_gets_no_call(loopback, caplog, stranger):
    heard = []

    async def answer(envelope, sender):
        heard.append(envelope)
        return Answer(b"")

    def greet(reader, writer):
        writer.write(b"SSH-2.0-OpenSSH_9.6\r\n")
        asyncio.get_running_loop().call_later(0.1, writer.close)

    b = await loopback.start("b")
    address = (await loopback.start("a", b.address, rooms=[room("design")])).address
    await loopback.stop("a")
    if "program" in stranger:
        program = await asyncio.start_server(greet, *address.split(":"))
    else:
        cookie = "some other cookie entirely" if "cookie" in stranger else COOKIE
        await loopback.start("s", cookie=cookie, listen=address, answer=answer)

    report = f"node-a is no longer at {address}: {stranger}"
    if "cookie" in stranger:  # It may be node-a itself.
        report = f"node-a has another cookie, or a node that does has taken its address, {address}"
    assert await reported_once(b, report, caplog) == 1
    with pytest.raises(Unreachable) as failure:
        await b.call("a", CALL, 10)
    assert (failure.value.maybe_delivered, heard, b.owner_of("design")) == (False, [], "a")

    await loopback.start("a")
    await until(lambda: states(b)["a"] == "alive")
    assert b.status().warnings == []
    if "program" in stranger:
        program.close()
        await asyncio.sleep(0.1)
