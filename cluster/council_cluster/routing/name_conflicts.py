"""The ids that a public room of this node shares with a peer's, as the directory learns of them."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from council_cluster.mesh.directory.listing import Claimant
from council_cluster.mesh.mesh import Mesh
from council_node.core.caller import SYSTEM
from council_node.core.database import Database
from council_node.rooms.name_conflicts import has_heard_of

SETTLING_SECONDS = 2.0


class NameConflicts:
    def __init__(self, database: Database, mesh: Mesh) -> None:
        self.changed = asyncio.Event()
        self._database = database
        self._mesh = mesh
        self._shared: set[str] = set()
        # By id: our room's uid, and the rival rooms that it has yet to be told of.
        self._unsettled: dict[str, tuple[str, set[Claimant]]] = {}
        mesh.directory.watch(self._on_listed)

    def lost(self) -> list[str]:
        """The ids that an older room has too."""
        self._shared = {name for name in self._shared if self._claims_on(name)}
        return sorted(name for name in self._shared if self.lost_to(name))

    def lost_to(self, name: str) -> tuple[Claimant, Claimant] | None:
        """Our room, and the one that keeps its id."""
        if claims := self._claims_on(name):
            ours, oldest = claims[0], min(claims[1])
            return (ours, oldest) if oldest < ours else None
        return None

    async def settled(self, name: str) -> None:
        """Briefly hold a write while a conflict is resolved, since it may repeat a write to the other room."""
        if name not in self._unsettled:
            return
        uid, rivals = self._unsettled[name]
        if not (awaited := [rival.uid for rival in rivals if self._mesh.is_alive(rival.owner)]):
            return
        events = self._database.store.events
        with suppress(TimeoutError):
            async with asyncio.timeout(SETTLING_SECONDS):
                seen = events.latest
                while not await self._database.read(
                    SYSTEM, partial(has_heard_of, room_uid=uid, others=awaited)
                ):
                    await events.grown_past(seen)
                    seen = events.latest
        self._unsettled.pop(name, None)

    def _on_listed(self, names: Iterable[str]) -> None:
        for name in names:
            if claims := self._claims_on(name):
                ours, rivals = claims
                self._shared.add(name)
                due = rivals if ours < min(rivals) else [min(rivals)]
                self._unsettled.setdefault(name, (ours.uid, set()))[1].update(due)
        self.changed.set()

    def _claims_on(self, name: str) -> tuple[Claimant, list[Claimant]] | None:
        """Our room and its rivals, if there are both."""
        if not self._mesh.directory.own.named(name):
            return None
        claimants = self._mesh.directory.claimants(name)
        ours = [it for it in claimants if it.owner == self._database.identity.id]
        rivals = [it for it in claimants if it not in ours]
        return (ours[0], rivals) if ours and rivals else None
