"""Taking a call to wherever its room or message is now: this node, its owner, or a copy."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from council_cluster.mesh.mesh import Mesh
from council_cluster.routing.locating import find_message_owner, find_room_owner
from council_cluster.routing.mirror_reads import Absence, MirrorReads
from council_cluster.routing.moves import Moves
from council_cluster.routing.remote import Remote
from council_node.base.errors import HubError, MessageNotFound, OwnerUnreachable, RoomNotFound
from council_node.base.model import Model
from council_node.core.arguments import Arguments
from council_node.core.context import Context
from council_node.core.operation import AtRoom, Operation
from council_node.core.visibility import Sight

A = TypeVar("A", bound=Arguments)
R = TypeVar("R", bound=Model)


@dataclass(frozen=True)
class Placing(Generic[A, R]):
    """One call, on a node that has joined a mesh."""

    mesh: Mesh
    moves: Moves
    ctx: Context
    operation: Operation[A, R]
    args: A
    run_here: Callable[[Context, Operation[A, R], A], Awaitable[R]]

    async def run(self) -> R:
        at_place = self._at_room if isinstance(self.operation.place, AtRoom) else self._at_message
        return await self.moves.outlasting(at_place)

    async def on(self, owner: str) -> R:
        remote = Remote(self.mesh)
        if not (self._may_use_copies and isinstance(self.operation.place, AtRoom)):
            return await remote.forward(self.ctx, self.operation, self.args, owner)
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

    async def _here(self) -> R:
        return await self.run_here(self.ctx, self.operation, self.args)

    async def _from_copy(self, away: Absence) -> R | None:
        return await MirrorReads(self.mesh).at_room(self.ctx, self.operation, self.args, away)

    async def _at_room(self) -> R:
        """This node is tried first, so its private room hides a peer's room of the same name."""
        name, place = self._subject, self.operation.place
        if not (owner := self.moves.successor(name)):
            try:
                return await self._here()
            except RoomNotFound as missing:
                if not is_about(missing, name) or not Sight(self.ctx.caller).might_see(name):
                    raise
                owner = self.mesh.owner_of(name)
                if not owner and isinstance(place, AtRoom) and not place.ask_peers:
                    raise
        owner = owner or await find_room_owner(Remote(self.mesh), self.ctx, name)
        try:
            return await self.on(owner)
        except RoomNotFound as missing:
            if not is_about(missing, name):
                raise
            # The room may have moved a moment ago, or its id passed to another node's room.
            await self.mesh.sync_directory(owner)
            if (heir := self.mesh.owner_of(name)) is None or heir == owner:
                raise
        return await self.on(heir)

    async def _at_message(self) -> R:
        try:
            return await self._here()
        except MessageNotFound as missing:
            if not is_about(missing, self._subject):
                raise
        remote = Remote(self.mesh)
        try:
            owner = await find_message_owner(remote, self.ctx, self._subject, to_change=self.operation.writes)
        except MessageNotFound as missing:
            if (result := await self._message_from_copy(missing.fields.get("silent", []))) is None:
                raise
            return result
        return await remote.forward(self.ctx, self.operation, self.args, owner)

    async def _message_from_copy(self, silent: list[str]) -> R | None:
        if not self._may_use_copies:
            return None
        remote = Remote(self.mesh)
        absences = [
            Absence(peer.id, remote.absence_of(peer.id) or "it is unreachable")
            for peer in self.mesh.peers()
            if peer.name in silent
        ]
        return await MirrorReads(self.mesh).at_message(self.ctx, self.operation, self.args, absences)


def is_about(error: HubError, subject: str) -> bool:
    return bool(error.fields.get("subject") == subject)
