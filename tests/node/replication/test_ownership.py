"""A transfer between two stores, cut off at each of its steps."""

import asyncio
import sqlite3
from contextlib import closing
from functools import partial
from itertools import product
from types import SimpleNamespace
from typing import get_args

import pytest

from council_node.app import open_node
from council_node.base.errors import Conflict, Forbidden, HubError, OutcomeUnknown, OwnerUnreachable
from council_node.core.caller import SYSTEM, Caller
from council_node.core.context import Context
from council_node.replication.ownership import arrival, staged_rows
from council_node.replication.ownership.operations.receiving import Announcement, expect_room
from council_node.replication.ownership.transfer import Transfer, open_transfers
from council_node.replication.ownership.transfer_runner import TransferRunner
from council_node.replication.ownership.transfer_stages import Stage, Verdict, after
from council_node.replication.rows import export
from council_node.rooms.creation import insert_room
from council_node.rooms.messages.append import append
from council_node.rooms.messages.draft import Draft
from council_node.rooms.table import change_room, require_room
from council_node.rooms.transfer_hooks import Addition
from council_node.store.formats import FIRST_FORMAT, present_format
from tests.support.copies import rows_of
from tests.support.waiting import wait_until


class Crash(Exception):
    pass


class Pair:
    """A sender with one room, an receiver, and the network between them."""

    def __init__(self, folder):
        self.folder, self.posted = folder, []
        # Called before and after each delivery. It may raise.
        self.meddle = None
        self.format = present_format()

    async def open(self):
        self.sender, self.receiver = [
            await open_node(self.folder / name, name) for name in ("sender", "receiver")
        ]

    async def close(self):
        await self.sender.close()
        await self.receiver.close()

    async def route(self, ctx, operation, args, on=None):
        if self.meddle:
            await self.meddle(operation.name, "before")
        result = await operation.run(Context(self.receiver, self, ctx.caller.through_peer()), args)
        if self.meddle:
            await self.meddle(operation.name, "after")
        return result

    async def refresh(self, owner):
        pass

    def status(self):
        return SimpleNamespace(nodes=[SimpleNamespace(id=self.receiver.identity.id, state="alive")])

    def format_of(self, node_id):
        return self.format

    def transfer(self):
        return Transfer(Context(self.sender, self, SYSTEM), self.room.uid, self.receiver.identity.id)

    async def writable(self):
        """The nodes that take a post."""
        took = []
        for node in (self.sender, self.receiver):
            text = f"post {len(self.posted)}"
            try:
                await node.write(
                    SYSTEM, lambda tx, t=text: append(tx, require_room(tx, "a"), Draft("ada", t))
                )
            except HubError:
                continue
            self.posted.append(text)
            took.append(node)
        return took

    def rows(self, node):
        return rows_of(node.store.path, self.room.uid)

    async def texts(self, node):
        rows = await node.read(SYSTEM, lambda tx: tx.rows("SELECT content FROM messages ORDER BY seq"))
        return [text for (text,) in rows]

    async def settle(self):
        self.meddle = None
        runners = [
            asyncio.create_task(node.services[TransferRunner].run(Context(node, self, SYSTEM)))
            for node in (self.sender, self.receiver)
        ]
        await asyncio.to_thread(wait_until, self._is_settled)
        for runner in runners:
            runner.cancel()

    def _is_settled(self):
        undone = "SELECT uid FROM fences UNION SELECT uid FROM headless_rooms"
        for node in (self.sender, self.receiver):
            with closing(sqlite3.connect(node.store.path)) as db:
                if db.execute(undone).fetchone():
                    return False
        return True


@pytest.fixture
async def pair(tmp_path, monkeypatch):
    monkeypatch.setattr(export, "PAGE_ROWS", 4)
    monkeypatch.setattr(staged_rows, "ABANDONED_AFTER", 0)
    monkeypatch.setattr("council_node.replication.ownership.transfer_runner.IDLE_SECONDS", 0.01)
    made = Pair(tmp_path)
    await made.open()
    made.room = await made.sender.write(SYSTEM, lambda tx: insert_room(tx, "a", "public"))
    for _ in range(5):
        await made.writable()
    yield made
    await made.close()


@pytest.mark.parametrize("used", [False, True])
async def test_a_room_stays_if_it_comes_to_need_a_later_format_while_it_is_copied(pair, used, monkeypatch):
    async def meddle(step, moment):
        if used and step == "stage_rows":
            await pair.sender.write(SYSTEM, mark)

    def mark(tx):
        tx.execute("UPDATE messages SET session = 'ada/fix'")
        tx.emit("room.updated", pair.room.uid)

    # With no declarations, nothing may be dropped.
    monkeypatch.setitem(pair.sender.hooks._by_kind, Addition, ())
    pair.format, pair.meddle = FIRST_FORMAT, meddle
    transfer = pair.transfer()

    assert await transfer.run() is (Stage.KEPT if used else Stage.MOVED)
    assert await pair.writable() == [pair.sender if used else pair.receiver]
    assert ("cannot store its messages.session. Upgrade" in str(transfer.failure)) == used


CUTS = [
    pytest.param(*cut, marks=() if cut[0] == "take_room" and cut[2] == "crash" else pytest.mark.slow)
    for cut in product(["expect_room", "stage_rows", "take_room"], ["before", "after"], ["crash", "silence"])
]


@pytest.mark.parametrize(("step", "moment", "fault"), CUTS)
async def test_a_cut_leaves_at_most_one_owner_and_then_exactly_one(pair, step, moment, fault):
    cut = False

    async def meddle(*now):
        nonlocal cut
        if len(pair.posted) < 12 or now[0] != "stage_rows":
            assert len(await pair.writable()) <= 1
        if cut := cut or now == (step, moment):
            raise Crash if fault == "crash" else OutcomeUnknown("receiver", "id")

    pair.meddle = meddle
    try:
        assert await pair.transfer().run() is (Stage.IN_DOUBT if step == "take_room" else Stage.KEPT)
    except Crash:
        await pair.close()
        await pair.open()
    taken = (step, moment) == ("take_room", "after")
    owner, other = (pair.receiver, pair.sender) if taken else (pair.sender, pair.receiver)
    assert await pair.writable() == ([] if (step, moment) == ("take_room", "before") else [owner])

    await pair.settle()

    assert await pair.writable() == [owner]
    assert await pair.texts(owner) == pair.posted
    assert pair.rows(other) == {}


async def test_an_offer_that_arrives_after_a_refusal_is_not_taken(pair):
    transfer = pair.transfer()
    while await transfer.advance() is not Stage.OFFERED:
        pass
    [doubt] = await pair.sender.read(SYSTEM, open_transfers)

    assert await Transfer(Context(pair.sender, pair, SYSTEM), *doubt).run() is Stage.KEPT
    assert await transfer.run() is Stage.KEPT
    assert await pair.writable() == [pair.sender]


async def test_an_offer_that_was_never_sent_lowers_the_fence_at_once(pair):
    async def meddle(step, _):
        if step in ("take_room", "settle_attempt"):
            raise OwnerUnreachable("a", "receiver", "it is down")

    pair.meddle = meddle

    assert await pair.transfer().run() is Stage.KEPT
    assert await pair.writable() == [pair.sender]


async def test_a_room_that_goes_private_on_its_way_stays_and_leaves_nothing(pair):
    async def meddle(*now):
        if now == ("stage_rows", "after"):
            await pair.sender.write(SYSTEM, lambda tx: change_room(tx, pair.room, visibility="private"))

    pair.meddle = meddle

    assert await pair.transfer().run() is Stage.KEPT
    await pair.settle()
    assert pair.rows(pair.receiver) == {}
    assert await pair.writable() == [pair.sender]


@pytest.mark.parametrize("whole", [True, False])
async def test_only_a_transfer_keeps_the_numbering(pair, whole):
    def pages(bookmark):
        return pair.sender.read(SYSTEM, partial(export.snapshot_page, uid=pair.room.uid, bookmark=bookmark))

    await (
        pair.transfer().run()
        if whole
        else arrival.own_from_copy(pair.receiver.database, pair.room.uid, pages, 2)
    )

    room = await pair.receiver.read(SYSTEM, lambda tx: require_room(tx, "a"))
    assert (room.epoch, room.numbering) == (2, 1 if whole else 2)
    assert await pair.texts(pair.receiver) == pair.posted


async def test_an_arrival_takes_no_message_from_another_room(pair):
    await pair.transfer().run()
    page = await pair.receiver.read(SYSTEM, partial(export.snapshot_page, uid=pair.room.uid))
    twins = [part.model_copy(update={"uid": "twin"}) for part in page.parts if part.table == "messages"]
    attempt = await pair.receiver.write(SYSTEM, partial(arrival.begin, uid="twin"))

    with pytest.raises(Conflict, match="same ids"):
        await pair.receiver.write(SYSTEM, partial(arrival.stage, attempt=attempt, parts=twins))


async def test_only_a_node_offers_rooms(pair):
    ctx = Context(pair.sender, pair, Caller(role="operator", name="system", key_id="k"))
    with pytest.raises(Forbidden):
        await ctx.call(expect_room, Announcement(uid="u", name="n"))


def test_once_the_receiver_may_have_the_room_only_its_verdict_decides():
    for outcome in ("ready", "sealed", "unsent", "failed"):
        assert after(Stage.IN_DOUBT, outcome) is Stage.IN_DOUBT
    assert after(Stage.OFFERED, "failed") is Stage.IN_DOUBT
    assert [after(Stage.IN_DOUBT, it) for it in get_args(Verdict)] == [Stage.MOVED, Stage.KEPT]
