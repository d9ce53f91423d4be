"""The owner's side of a transfer: it does what each stage of `transfer_stages` names."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from council_node.base.errors import Busy, Conflict, HubError, OwnerUnreachable
from council_node.core.audit import table as audit
from council_node.core.context import Context
from council_node.core.transaction import Reading, Writing
from council_node.replication.ownership.operations import receiving
from council_node.replication.ownership.operations.receiving import Announcement, Load, OfAttempt, Offer
from council_node.replication.ownership.staged_rows import give_up
from council_node.replication.ownership.transfer_stages import Outcome, Stage, after
from council_node.replication.rows import export
from council_node.replication.rows.additions import additions_in_use, names_of
from council_node.replication.rows.model import Changes, Rows
from council_node.replication.rows.tables import head_tables
from council_node.rooms.fences import Fence, lower_fence, raise_fence
from council_node.rooms.table import RELISTED, RoomRow, require_room_by_uid
from council_node.rooms.transfer_hooks import TransferHook
from council_node.store import FellBehind
from council_node.store.events import latest_seq

# After this many rounds of changes the fence goes up, however fast the room is being written.
MOST_ROUNDS = 200

# Runs in the transaction that raises the fence, and raises if the room is to stay after all.
Check = Callable[[Reading], None]


class OpenTransfer(NamedTuple):
    """A transfer's fence. Until the receiver's verdict is in, nothing else may drop the room or lower the fence."""

    uid: str
    receiver: str
    attempt: str


def open_transfers(tx: Reading) -> list[OpenTransfer]:
    return [
        OpenTransfer(*row)
        for row in tx.rows("SELECT uid, heir, attempt FROM fences WHERE attempt IS NOT NULL")
    ]


class Transfer:
    """One attempt to give one room to one receiver. `ctx` is the node's own."""

    def __init__(
        self, ctx: Context, uid: str, receiver: str, attempt: str = "", check: Check | None = None
    ) -> None:
        """With an attempt, it goes on from a fence that is still up."""
        self.stage = Stage.IN_DOUBT if attempt else Stage.COPYING
        # The first thing that went wrong.
        self.failure: HubError | None = None
        self._ctx, self._uid, self._receiver, self._attempt = ctx, uid, receiver, attempt
        self._check = check
        self._position = self._loads = 0
        self._offer: Offer | None = None
        self._format = ctx.cluster.format_of(receiver)
        self._head = ctx.with_services(head_tables)

    async def run(self) -> Stage:
        """Go as far as the receiver's answers allow: to MOVED, KEPT or IN_DOUBT."""
        while not self.stage.is_final:
            before = self.stage
            if await self.advance() is before:
                break
        return self.stage

    async def advance(self) -> Stage:
        work = {
            Stage.COPYING: self._copy,
            Stage.FENCED: self._seal,
            Stage.OFFERED: self._hand_over,
            Stage.IN_DOUBT: self._ask,
        }[self.stage]
        try:
            outcome = await work()
        except HubError as error:
            self.failure = self.failure or error
            outcome = "unsent" if isinstance(error, OwnerUnreachable) else "failed"
        before, self.stage = self.stage, after(self.stage, outcome)
        if self.stage.is_final:
            await self._ctx.write(self._conclude)
        if self.stage is Stage.KEPT and self._attempt and before is not Stage.IN_DOUBT:
            with suppress(HubError):  # Untold, the receiver drops what it has staged a little later.
                await self._ask()
        return self.stage

    async def _copy(self) -> Outcome:
        announcement = await self._ctx.read(self._announcement)
        while not self._attempt:
            expected = await self._ctx.call(receiving.expect_room, announcement, on=self._receiver)
            self._attempt = expected.attempt or ""
        snapshot = partial(export.snapshot_page, uid=self._uid, format=self._format)
        page = await self._ctx.read(snapshot)
        self._position = page.position
        await self._send(page.parts)
        while page.next:
            page = await self._ctx.read(partial(snapshot, bookmark=page.next))
            await self._send(page.parts)
        for _ in range(MOST_ROUNDS):
            changes = await self._ctx.read(self._changes)
            await self._send(changes.parts)
            if not changes.more:
                break
        return "ready"

    async def _seal(self) -> Outcome:
        name, epoch = await self._ctx.write(self._fence)
        # The room was in use while it was copied.
        await self._ctx.read(partial(require_storable, uid=self._uid, format=self._format))
        # The fence stops this room alone, so the log may never stop growing.
        end = await self._ctx.read(lambda tx: latest_seq(tx.db))
        changes = await self._ctx.read(self._changes)
        while changes.position < end:
            await self._send(changes.parts)
            changes = await self._ctx.read(self._changes)

        def offer(tx: Reading) -> Offer:
            body = [part for part in changes.parts if part.table not in self._head]
            fields: dict[str, Any] = {"parts": [*body, *export.head_of(tx, self._uid, self._format)]}
            for hook in tx.hooks(TransferHook):
                fields.update(hook.export_room(tx, self._uid))
            return Offer(attempt=self._attempt, uid=self._uid, name=name, epoch=epoch, **fields)

        self._offer = await self._ctx.read(offer)
        return "sealed"

    async def _hand_over(self) -> Outcome:
        assert self._offer
        return (await self._ctx.call(receiving.take_room, self._offer, on=self._receiver)).verdict

    async def _ask(self) -> Outcome:
        asking = OfAttempt(attempt=self._attempt)
        verdict = (await self._ctx.call(receiving.settle_attempt, asking, on=self._receiver)).verdict
        if verdict == "taken":
            await self._ctx.cluster.refresh(self._receiver)  # So that the room is never listed by nobody.
        return verdict

    async def _send(self, parts: Sequence[Rows]) -> None:
        if body := [part for part in parts if part.table not in self._head]:
            load = Load(attempt=self._attempt, number=self._loads, parts=body)
            await self._ctx.call(receiving.stage_rows, load, on=self._receiver)
            self._loads += 1

    def _announcement(self, tx: Reading) -> Announcement:
        fields = {"uid": self._uid, "name": require_movable(tx, self._uid).id}
        for hook in tx.hooks(TransferHook):
            fields.update(hook.requirements(tx, self._uid))
        return Announcement.model_validate(fields)

    def _changes(self, tx: Reading) -> Changes:
        with suppress(FellBehind):
            changes = export.changes_since(tx, self._position, {self._uid}, self._format)
            if changes.withdrawn:
                raise Conflict("The room was deleted or made private while it was being copied.")
            if not changes.afresh:
                self._position = changes.position
                return changes
        raise Busy(
            "The room changed faster than it could be copied, and has not moved. Retry.", retry_after=1
        )

    def _fence(self, tx: Writing) -> tuple[str, int]:
        room = require_movable(tx, self._uid)
        if self._check:
            self._check(tx)
        raise_fence(tx, Fence(room.uid, self._receiver, room.epoch + 1))
        tx.execute("UPDATE fences SET attempt = ? WHERE uid = ?", (self._attempt, room.uid))
        return room.id, room.epoch + 1

    def _conclude(self, tx: Writing) -> None:
        if OpenTransfer(self._uid, self._receiver, self._attempt) not in open_transfers(tx):
            return
        if self.stage is Stage.MOVED:
            audit.record(tx, "hand over room", require_room_by_uid(tx, self._uid).id)
            give_up(tx, self._uid)
        else:
            lower_fence(tx, self._uid)
            tx.emit(RELISTED, self._uid)  # Wakes what had passed over the fenced room.


def require_movable(tx: Reading, uid: str) -> RoomRow:
    room = require_room_by_uid(tx, uid)
    require_public(room)
    if tx.row("SELECT 1 FROM fences WHERE uid = ?", (uid,)):
        raise Conflict(
            f"Room {room.id!r} is already passing to another node, which has yet to answer.", room=room.id
        )
    return room


def require_storable(tx: Reading, uid: str, format: int) -> list[str]:
    """Refuse a move to a node of that data format if users' data would be lost. Name what else would be."""
    unknown = additions_in_use(tx, uid, format)
    if needed := names_of(it for it in unknown if not it.droppable):
        name = require_room_by_uid(tx, uid).id
        raise Conflict(
            f"Room {name!r} has not moved: the other node runs an earlier release, which cannot store its "
            f"{', '.join(needed)}. Upgrade that node, or choose another.",
            room=name,
        )
    return names_of(unknown)


def require_public(room: RoomRow) -> None:
    if room.visibility != "public":
        raise Conflict(
            f"Room {room.id!r} is private, so it never leaves its node. Make it public to move it.",
            room=room.id,
        )
