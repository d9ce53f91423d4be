"""Handing the records that change on this node to the mesh, by following the event log."""

from council_cluster.jobs.progress import Progress
from council_cluster.mesh.mesh import Mesh
from council_node.core.caller import SYSTEM
from council_node.core.node import Node
from council_node.core.records.model import RecordId
from council_node.core.records.privacy import RecordPrivacy
from council_node.core.records.table import MERGED, WRITTEN, load_record
from council_node.core.transaction import Reading
from council_node.replication.ownership.withdrawals import bears_on_withdrawals, update_withdrawals
from council_node.store import Event, FellBehind


class Publisher:
    def __init__(self, node: Node, mesh: Mesh) -> None:
        self._node = node
        self._mesh = mesh
        self._progress = Progress()
        self._privacy = node.hooks(RecordPrivacy)
        self._awaited = {WRITTEN}.union(*(privacy.events for privacy in self._privacy))

    async def prepare(self) -> None:
        """Before the mesh starts, as rooms may have gone private while this node was in none."""
        seq = self._node.store.events.latest
        await self._node.write(SYSTEM, update_withdrawals)
        for privacy in self._privacy:
            await privacy.update(self._node.database)
        self._progress.reach(seq)

    async def follow(self) -> None:
        while True:
            try:
                async for events in self._node.store.events.follow(self._progress.seq):
                    await self._publish(events)
                    self._progress.reach(events[-1].seq)
            except FellBehind:
                await self.prepare()  # Comparing with peers finds what was not pushed.

    async def catch_up(self, events: list[Event]) -> None:
        """Wait for the live peers to hold what these events did to the records."""
        if needed := max((event.seq for event in events if event.kind in self._awaited), default=0):
            await self._progress.wait_for(needed)

    async def _publish(self, events: list[Event]) -> None:
        news, merged = _named_by(events, WRITTEN), _named_by(events, MERGED)
        if any(map(bears_on_withdrawals, events)):
            news += await self._node.write(SYSTEM, update_withdrawals)
        for privacy in self._privacy:
            if any(event.kind in privacy.events for event in events):
                news += await privacy.update(self._node.database)
            elif merged:
                news += await privacy.update(self._node.database, among=merged)
        if merged:
            # A revocation must also reach a peer that its author cannot.
            news += await self._node.read(SYSTEM, lambda tx: _final_among(tx, merged))
        if news:
            await self._mesh.push_records(list(dict.fromkeys(news)))


def _named_by(events: list[Event], kind: str) -> list[RecordId]:
    return [RecordId.from_subject(event.subject) for event in events if event.kind == kind and event.subject]


def _final_among(tx: Reading, ids: list[RecordId]) -> list[RecordId]:
    return [it for it in ids if (record := load_record(tx, it)) and record.version.final]
