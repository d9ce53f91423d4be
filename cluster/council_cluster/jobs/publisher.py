"""Handing the records that change on this node to the mesh, by following the event log."""

from council_cluster.jobs.progress import Progress
from council_cluster.mesh.mesh import Mesh
from council_node.core.caller import SYSTEM
from council_node.core.database import Database
from council_node.core.records.hooks import RecordPrivacy
from council_node.core.records.model import RecordId
from council_node.core.records.table import MERGED, WRITTEN, load_record
from council_node.core.transaction import Reading
from council_node.replication.ownership.withdrawals import bears_on_withdrawals, update_withdrawals
from council_node.store import Event


class Publisher:
    def __init__(self, database: Database, mesh: Mesh) -> None:
        self._database = database
        self._mesh = mesh
        self._privacy = database.hooks(RecordPrivacy)
        self.progress = Progress({WRITTEN}.union(*(privacy.events for privacy in self._privacy)))

    async def start_over(self) -> int:
        """Rooms may have gone private unnoticed. Records that were not pushed are found by comparing with peers."""
        seq = self._database.store.events.latest
        await self._database.write(SYSTEM, update_withdrawals)
        for privacy in self._privacy:
            await privacy.update(self._database)
        self.progress.reach(seq)
        return seq

    async def follow(self) -> None:
        await self._database.store.events.keep_up(self.progress.seq, self._publish, self.start_over)

    async def _publish(self, events: list[Event]) -> None:
        news, merged = _named_by(events, WRITTEN), _named_by(events, MERGED)
        if any(map(bears_on_withdrawals, events)):
            news += await self._database.write(SYSTEM, update_withdrawals)
        for privacy in self._privacy:
            if any(event.kind in privacy.events for event in events):
                news += await privacy.update(self._database)
            elif merged:
                news += await privacy.update(self._database, among=merged)
        if merged:
            # A revocation must also reach a peer that its author cannot.
            news += await self._database.read(SYSTEM, lambda tx: _final_among(tx, merged))
        if news:
            await self._mesh.records.push(list(dict.fromkeys(news)))
        self.progress.reach(events[-1].seq)


def _named_by(events: list[Event], kind: str) -> list[RecordId]:
    return [RecordId.from_subject(event.subject) for event in events if event.kind == kind and event.subject]


def _final_among(tx: Reading, ids: list[RecordId]) -> list[RecordId]:
    return [it for it in ids if (record := load_record(tx, it)) and record.version.final]
