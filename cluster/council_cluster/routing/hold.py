"""Holding calls back while this node's database may be older than what its peers know."""

import asyncio
from typing import Any

from council_cluster.mesh.mesh import Mesh
from council_node.base.errors import OwnerUnreachable
from council_node.base.waiting import Notifier
from council_node.core.arguments import Arguments
from council_node.core.caller import Caller
from council_node.core.database import Database
from council_node.core.node import UpToDate
from council_node.core.operation import AtRoom, Operation
from council_node.rooms.table import find_room

# Longer than a restored node waits for its peers, and less than a whole write is given.
LOCAL_SECONDS = 25.0
# Less than a forwarded write is given. The peer then queues the post, or reads a copy.
PEER_SECONDS = 3.0
REASON = "it was restored, and is asking its peers what it has missed"


class Hold:
    def __init__(self, database: Database, mesh: Mesh, up_to_date: UpToDate) -> None:
        # Set when a call has to wait, for whoever lifts the hold.
        self.wanted = asyncio.Event()
        self._database = database
        self._directory = mesh.directory
        self._up_to_date = up_to_date
        # The peers that have been asked since the restore. None if there never was one.
        self._heard: frozenset[str] | None = None
        self._lifted = Notifier()

    def begin(self) -> None:
        self._up_to_date.clear()
        self.wanted.set()

    def lift(self, heard: frozenset[str]) -> None:
        """Let calls through, except those from a peer outside `heard`, which may know of later changes."""
        self._heard = heard
        self._up_to_date.set()
        self._lifted.notify()

    async def wait(
        self, operation: Operation[Any, Any], args: Arguments, caller: Caller, sender: str | None = None
    ) -> None:
        """Raises OwnerUnreachable if the hold is not lifted in time."""
        if self._admits(sender) or operation.while_rejoining or (caller.scope and caller.scope.copy_of):
            return
        subject = operation.subject(args)
        if isinstance(operation.place, AtRoom) and await self._is_unaffected(subject, caller):
            return
        self.wanted.set()
        seconds = PEER_SECONDS if caller.via_peer else LOCAL_SECONDS
        await self._lifted.until(lambda: self._admits(sender), seconds)
        if not self._admits(sender):
            raise OwnerUnreachable(subject or operation.name, self._database.identity.name, REASON)

    def _admits(self, sender: str | None) -> bool:
        is_heard = sender is None or self._heard is None or sender in self._heard
        return is_heard and self._up_to_date.is_set()

    async def _is_unaffected(self, name: str, caller: Caller) -> bool:
        """Peers know nothing of a private room, and another node answers for its own."""
        if room := await self._database.read(caller, lambda tx: find_room(tx, name)):
            return room.visibility == "private"
        return self._directory.owner_of(name) is not None
