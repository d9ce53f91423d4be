"""A mirror that was away when its room went on from another copy may be ahead of that. It is merged before it goes."""

import logging
from collections.abc import Collection
from dataclasses import replace

from council_cluster.jobs.ownership.replaying import Replayer
from council_cluster.mesh.mesh import Mesh
from council_node.base.errors import HubError, RoomNotFound
from council_node.core.context import Context
from council_node.core.transaction import Reading
from council_node.replication.mirrors.mirror import Mirror
from council_node.replication.mirrors.mirror_set import MirrorSet
from council_node.replication.mirrors.model import Copy
from council_node.replication.ownership.adoptions import Adoption, adoptions_of
from council_node.replication.ownership.divergence import Divergence
from council_node.replication.ownership.step_down import EVERY_SEQ
from council_node.rooms.row_versions import VERSIONS_FORMAT

log = logging.getLogger(__name__)


def adoption_behind(tx: Reading, copy: Copy) -> Adoption | None:
    """The adoption of this copy's room from one that may have had less."""
    for it in adoptions_of(tx, copy.uid) if copy.complete else ():
        if it.former == copy.owner:
            is_ahead = copy.life != it.life or copy.position > it.position
        else:
            is_ahead = it.copied_epoch is not None and copy.epoch > it.copied_epoch
        if copy.epoch < it.epoch and is_ahead:
            return it
    return None


class LateCopies:
    def __init__(self, ctx: Context, mesh: Mesh, mirrors: MirrorSet) -> None:
        self._ctx = ctx
        self._mesh = mesh
        self._mirrors = mirrors
        # By owner, generation and uid: the position of each copy that has been merged.
        self._merged: dict[tuple[str, str, str], int] = {}

    async def merge(self, mirror: Mirror, owners: dict[str, str]) -> tuple[set[str], set[str]]:
        """`owners` has each room's present owner. Return the uids of the late copies: merged, and still to be."""
        copies = [it for it in mirror.copies() if it.uid in owners] if owners else []
        if not copies:
            return set(), set()
        adoptions = await self._ctx.read(lambda tx: [adoption_behind(tx, it) for it in copies])
        merged, waiting = set[str](), set[str]()
        for copy, adoption in zip(copies, adoptions, strict=True):
            if adoption:
                is_merged = await self._merge(copy, adoption, owners[copy.uid])
                (merged if is_merged else waiting).add(copy.uid)
        return merged, waiting

    def forget(self, mirror: Mirror, uids: Collection[str]) -> None:
        for uid in uids:
            self._merged.pop((mirror.owner, mirror.label.mark.life, uid), None)

    async def _merge(self, copy: Copy, adoption: Adoption, owner: str) -> bool:
        key = copy.owner, copy.life, copy.uid
        if self._merged.get(key) == copy.position:
            return True
        if owner != self._ctx.here and not self._mesh.is_alive(owner):
            return False
        ctx = replace(self._ctx, warnings=[], written_on=set())
        try:
            async with self._mirrors.borrow(copy.owner, copy.life) as node:
                since = adoption.position if copy.life == adoption.life else None
                replayer = Replayer(
                    ctx, node.database, Divergence(copy.uid, since, EVERY_SEQ, logged=False), owner
                )
                # A mirror has no log. Without versions to tell which side acted last, whatever hides text wins.
                has_versions = min(copy.format, self._mesh.format_of(owner)) >= VERSIONS_FORMAT
                await replayer.replay_messages(retractions=not has_versions)
                await replayer.merge_tables(adoption.format)
        except RoomNotFound:
            # Deleted there, unless it has only moved on.
            if not await self._mesh.sync_directory(owner) or self._mesh.directory.holder_of(copy.uid):
                return False
        except HubError as error:
            log.debug("Cannot merge a late copy yet", extra={"reason": error.message})
            return False
        self._merged[key] = copy.position
        return True
