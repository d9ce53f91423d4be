"""Taking a call to the node that owns its room or message, or to a mirror while that node is away.

This node is asked first, since its private room hides a peer's room of the same name. A read simply runs here.
A write that may belong to a peer is first looked up in a reader, so that it never waits for the local writer.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Generic

from council_cluster.routing.locating import find_message_owner, find_room_owner
from council_cluster.routing.mirror_reads import Absence
from council_cluster.routing.peers import Peers
from council_cluster.routing.remote import Remote
from council_node.base.errors import HubError, MessageNotFound, OwnerUnreachable, RoomNotFound
from council_node.core.calls import CallObserver
from council_node.core.context import Context
from council_node.core.operation import A, AtRoom, Operation, R
from council_node.core.transaction import Reading
from council_node.core.visibility import Sight
from council_node.rooms.messages.operations.fetch import OneMessage, identify_message
from council_node.rooms.messages.table import find_message
from council_node.rooms.table import find_room


@dataclass(frozen=True)
class CallToOwner(Generic[A, R]):
    """One call, on a node that has joined a mesh."""

    peers: Peers
    ctx: Context
    operation: Operation[A, R]
    args: A
    run_here: Callable[[Context, Operation[A, R], A], Awaitable[R]]
    # The checks and waits with which `run_here` begins. They also apply to a call that is sent on.
    check_here: Callable[[Context, Operation[A, R], A], Awaitable[None]]

    async def run(self) -> R:
        at_place = self._at_room if isinstance(self.operation.place, AtRoom) else self._at_message
        try:
            return await self.peers.moves.retrying(at_place)
        except RoomNotFound as missing:
            # Also for a room that is out of the caller's reach, which must look like one that is not listed.
            name = self._subject
            if is_about(missing, name) and Sight(self.ctx.caller).might_see(name):
                silent = {*missing.fields.get("silent", ()), *Remote(self.peers.mesh).absent()}
                if silent:
                    raise RoomNotFound(name, sorted(silent)) from None
            raise

    async def on(self, owner: str) -> R:
        remote = Remote(self.peers.mesh)
        if not (self._may_use_copies and isinstance(self.operation.place, AtRoom)):
            args = self.args
            for observer in self.ctx.node.database.hooks(CallObserver):
                args = await observer.forwarding(self.ctx, args, owner)
            return await remote.forward(self.ctx, self.operation, args, owner)
        # A suspect is still dialled, but only if no copy spares the caller the wait.
        suspected = remote.absence_of(owner)
        if suspected and (result := await self._from_copy(Absence(owner, suspected))) is not None:
            return result
        try:
            return await remote.forward(self.ctx, self.operation, self.args, owner)
        except OwnerUnreachable as failure:
            if (
                suspected
                or (result := await self._from_copy(Absence(owner, failure.fields["reason"]))) is None
            ):
                raise
            return result

    @property
    def _subject(self) -> str:
        return self.operation.subject(self.args)

    @property
    def _may_use_copies(self) -> bool:
        return self.ctx.accepts_copies and self.operation.from_copy

    async def _here(self, missing: type[HubError], *, may_be_at_peer: bool) -> R:
        """Raises `missing` if this node lacks the room or message."""
        if self.operation.writes and may_be_at_peer and not await self.ctx.read(self._belongs_here):
            await self.check_here(self.ctx, self.operation, self.args)
            raise missing(self._subject)
        return await self.run_here(self.ctx, self.operation, self.args)

    def _belongs_here(self, tx: Reading) -> bool:
        place, request_id = self.operation.place, self.ctx.request_id
        assert place
        if (find_room if isinstance(place, AtRoom) else find_message)(tx, self._subject):
            return True
        # A repeat of a write that deleted or renamed a room here must not reach a peer's room of that name.
        return bool(request_id and self.operation.request(tx.caller, request_id, self.args).was_applied(tx))

    async def _from_copy(self, away: Absence) -> R | None:
        return await self.peers.mirror_reads.at_room(self.ctx, self.operation, self.args, away)

    async def _at_room(self) -> R:
        name, place = self._subject, self.operation.place
        if not (owner := self.peers.moves.successor(name)):
            try:
                return await self._here(RoomNotFound, may_be_at_peer=bool(self.peers.mesh.owner_of(name)))
            except RoomNotFound as missing:
                if not is_about(missing, name) or not Sight(self.ctx.caller).might_see(name):
                    raise
                owner = await self.peers.mesh.look_up(name)
                if not owner and isinstance(place, AtRoom) and not place.ask_peers:
                    raise
        owner = owner or await find_room_owner(Remote(self.peers.mesh), self.ctx, name)
        try:
            return await self.on(owner)
        except RoomNotFound as missing:
            if not is_about(missing, name):
                raise
            # The room may have moved a moment ago, or its id passed to another node's room.
            await self.peers.mesh.sync_directory(owner)
            if (new_owner := self.peers.mesh.owner_of(name)) is None or new_owner == owner:
                raise
        return await self.on(new_owner)

    async def _at_message(self) -> R:
        try:
            # The directory does not list messages, so any peer that has a room may have this one.
            return await self._here(
                MessageNotFound, may_be_at_peer=self.peers.mesh.directory.lists_peer_rooms()
            )
        except MessageNotFound as missing:
            if not is_about(missing, self._subject):
                raise
        remote = Remote(self.peers.mesh)
        try:
            owner = await find_message_owner(
                remote, self.ctx, self._subject, self.peers.moves, to_change=self.operation.writes
            )
        except MessageNotFound as missing:
            absences = self._absences(missing.fields.get("silent", []))
            if self.operation.writes:
                await self._refuse_if_copied(absences)
            if (result := await self._message_from_copy(absences)) is None:
                raise
            return result
        return await remote.forward(self.ctx, self.operation, self.args, owner)

    def _absences(self, silent: list[str]) -> list[Absence]:
        remote = Remote(self.peers.mesh)
        return [
            Absence(peer.id, remote.absence_of(peer.id) or "it did not answer")
            for peer in self.peers.mesh.peers()
            if peer.name in silent
        ]

    async def _message_from_copy(self, absences: list[Absence]) -> R | None:
        if not self._may_use_copies:
            return None
        return await self.peers.mirror_reads.at_message(self.ctx, self.operation, self.args, absences)

    async def _refuse_if_copied(self, absences: list[Absence]) -> None:
        """A mirror cannot take a write, but it can tell whose the message is."""
        asking, wanted = self.ctx.consulting_copies(), OneMessage(message_id=self._subject)
        for away in absences:
            if await self.peers.mirror_reads.at_message(asking, identify_message, wanted, [away]):
                raise OwnerUnreachable(self._subject, self.peers.mesh.name_of(away.owner), away.reason)


def is_about(error: HubError, subject: str) -> bool:
    return bool(error.fields.get("subject") == subject)
