"""After a restore, mirrors may hold what the node has lost. Their copies then go on, and the node steps down."""

import asyncio
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from functools import partial

from council_cluster.custody.adopter import MeshAdopter, freshest
from council_cluster.mesh import Mesh
from council_node.backups.restores import restored_epoch
from council_node.context import Context
from council_node.custody.adoptions import adoptions_of
from council_node.errors import HubError
from council_node.mirrors.lives import former_lives, life_of
from council_node.mirrors.model import Copies, Copy
from council_node.mirrors.operations import DiscardCopies, ListCopies, discard_copies, list_copies
from council_node.session import Reading

CHECK_SECONDS = 1.0


class Orphans:
    def __init__(self, ctx: Context, mesh: Mesh, adopter: MeshAdopter) -> None:
        self._ctx = replace(ctx, warnings=[])
        self._mesh = mesh
        self._adopter = adopter
        # Peers that hold nothing more of an earlier life, each with the life in which it said so.
        self._cleared: set[tuple[str, str]] = set()

    async def follow(self) -> None:
        while True:
            life = await self._ctx.node.store.read(life_of)
            alive = [peer.id for peer in self._mesh.peers() if peer.state == "alive"] if life else []
            if peers := [peer for peer in alive if (peer, life) not in self._cleared]:
                with suppress(HubError):
                    await self._look_after(peers, life)
            await asyncio.sleep(CHECK_SECONDS)

    async def _look_after(self, peers: list[str], life: str) -> None:
        """Every live peer must answer, since any of them may hold the freshest copy."""
        answers = await asyncio.gather(*(self._earlier_copies(peer, life) for peer in peers))
        shared = await self._ctx.node.store.read(former_lives)
        undecided: set[str] = set()
        for uid, candidates in freshest(answers).items():
            copy = candidates[0].copy
            if self._has_gone_on(copy):
                continue
            is_ahead = copy.position > shared.get(copy.life, -1)
            if is_ahead and (epoch := await self._ctx.read(partial(_epoch_to_outbid, copy=copy))):
                try:
                    await self._adopter.carry_on(candidates, epoch)
                except HubError:
                    undecided.add(uid)
        for answer in answers:
            await self._discard(answer.holder, [it for it in answer.copies if it.uid not in undecided])
            if not any(it.uid in undecided or not it.orphaned for it in answer.copies):
                self._cleared.add((answer.holder, life))

    def _has_gone_on(self, copy: Copy) -> bool:
        directory = self._mesh.directory
        holder = directory.holder_of(copy.uid) or self._ctx.here
        return holder != self._ctx.here and directory.listed_by(holder)[copy.uid].epoch > copy.epoch

    async def _earlier_copies(self, peer: str, life: str) -> Copies:
        await self._mesh.sync_directory(peer)
        answer = await self._ctx.call(list_copies, ListCopies(owner=self._ctx.here), on=peer)
        return Copies(holder=peer, copies=[copy for copy in answer.copies if copy.life != life])

    async def _discard(self, holder: str, copies: list[Copy]) -> None:
        by_life = defaultdict(list)
        for copy in copies:
            if copy.orphaned:
                by_life[copy.life].append(copy.uid)
        for life, uids in by_life.items():
            await self._ctx.call(
                discard_copies, DiscardCopies(owner=self._ctx.here, life=life, uids=uids), on=holder
            )


def _epoch_to_outbid(tx: Reading, copy: Copy) -> int | None:
    """None if the room has been adopted already, or has been deleted here since the restore."""
    if any(it.epoch > copy.epoch for it in adoptions_of(tx, copy.uid)):
        return None
    epoch: int | None = tx.value("SELECT epoch FROM rooms WHERE uid = ?", (copy.uid,))
    return epoch or (None if restored_epoch(tx, copy.uid) else copy.epoch)
