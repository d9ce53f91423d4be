"""After a restore, mirrors may be newer than this node. Their holders then adopt the rooms, and it steps down.

So too for a room that came here after the backup, of which there may be only its former owner's copies.
"""

from collections import defaultdict
from collections.abc import Collection, Container, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

from council_cluster.jobs.ownership.adopter import MeshAdopter, freshest
from council_cluster.jobs.ownership.late_copies import adoption_behind
from council_cluster.mesh.mesh import Mesh
from council_node.base.errors import HubError
from council_node.core.context import Context
from council_node.core.database import Database
from council_node.core.transaction import Reading
from council_node.replication.generations import former_generations, generation_of
from council_node.replication.mirrors.model import Copies, Copy
from council_node.replication.mirrors.operations import DiscardCopies, ListCopies, discard_copies, list_copies
from council_node.replication.ownership.adoptions import adoptions_of
from council_node.replication.ownership.takeovers import lost_takeover
from council_node.replication.ownership.withdrawals import withdrawn_by
from council_node.replication.restores import restored_epoch
from council_node.rooms.row_versions import VERSIONS_FORMAT


class Orphans:
    def __init__(self, ctx: Context, mesh: Mesh, database: Database, adopter: MeshAdopter) -> None:
        self._ctx = replace(ctx, warnings=[])
        self._mesh = mesh
        self._database = database
        self._adopter = adopter

    async def held_by(self, peer: str) -> Copies:
        return await self._ctx.call(list_copies, ListCopies(), on=peer)

    async def among(self, answers: Mapping[str, Copies]) -> dict[str, Copies]:
        """Of each peer's copies, those of this node's rooms from before this generation."""

        def narrow(tx: Reading) -> dict[str, Copies]:
            return {
                peer: Copies(holder=peer, copies=[it for it in answer.copies if _is_from_before(tx, it)])
                for peer, answer in answers.items()
            }

        return await self._ctx.read(narrow)

    async def are_ahead(self, answers: Collection[Copies]) -> bool:
        shared = await self._database.store.read(former_generations)
        return any(self._is_ahead(copy, shared) for answer in answers for copy in answer.copies)

    async def adopt_newer(self, answers: Collection[Copies]) -> set[str]:
        """Have each room adopted from its freshest copy, if that is ahead. Return the uids for which it failed."""
        shared = await self._database.store.read(former_generations)
        undecided: set[str] = set()
        for uid, candidates in freshest(answers).items():
            copy = candidates[0].copy
            if self._has_later_owner(copy) or not self._is_ahead(copy, shared):
                continue
            if epoch := await self._ctx.read(partial(_epoch_to_exceed, copy=copy, shared=shared)):
                try:
                    await self._adopter.adopt_one_of(candidates, epoch)
                except HubError:
                    undecided.add(uid)
        return undecided

    async def discard(self, answers: Collection[Copies], keeping: Container[str]) -> None:
        """Have the copies deleted that cannot follow this generation. A failure is retried on the next round."""
        shared = await self._database.store.read(former_generations)
        # Holders merge a late copy first, and then delete it. Those of an earlier release cannot.
        merging = [it for it in answers if self._mesh.format_of(it.holder) >= VERSIONS_FORMAT]
        copies = [it for answer in merging for it in answer.copies if self._mesh.directory.holder_of(it.uid)]
        late = await self._ctx.read(lambda tx: [it for it in copies if adoption_behind(tx, it)])
        unwanted = defaultdict(list)
        for answer in answers:
            for copy in answer.copies:
                is_own = copy.owner == self._ctx.here and copy not in late
                if is_own and copy.uid not in keeping and (copy.orphaned or self._is_ahead(copy, shared)):
                    unwanted[answer.holder, copy.life].append(copy.uid)
        for (holder, generation), uids in unwanted.items():
            with suppress(HubError):
                await self._ctx.call(
                    discard_copies, DiscardCopies(owner=self._ctx.here, life=generation, uids=uids), on=holder
                )

    def _has_later_owner(self, copy: Copy) -> bool:
        directory = self._mesh.directory
        holder = directory.holder_of(copy.uid) or self._ctx.here
        return holder != self._ctx.here and directory.listed_by(holder)[copy.uid].epoch > copy.epoch

    def _is_ahead(self, copy: Copy, shared: dict[str, int]) -> bool:
        return copy.owner != self._ctx.here or copy.position > shared.get(copy.life, -1)


def _is_from_before(tx: Reading, copy: Copy) -> bool:
    if copy.owner == tx.node.id:
        return copy.life != generation_of(tx.db)
    lost = lost_takeover(tx, copy.uid)
    return lost is not None and copy.complete and copy.epoch < lost.epoch


def _epoch_to_exceed(tx: Reading, copy: Copy, shared: dict[str, int]) -> int | None:
    """None if the room has been adopted already, made private since the backup, or deleted since the restore."""
    if any(it.epoch > copy.epoch for it in adoptions_of(tx, copy.uid)) or withdrawn_by(tx, copy.uid):
        return None
    since = max(shared.values())
    if tx.row("SELECT 1 FROM went_private WHERE uid = ? AND position >= ?", (copy.uid, since)):
        return None
    epoch: int | None = tx.value("SELECT epoch FROM rooms WHERE uid = ?", (copy.uid,))
    if epoch is None and restored_epoch(tx, copy.uid):
        return None
    lost = lost_takeover(tx, copy.uid)
    return max(epoch or copy.epoch, lost.epoch if lost else 0)
