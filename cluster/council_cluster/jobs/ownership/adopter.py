"""Adopting a lost node's rooms from their freshest copies."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from council_cluster.mesh.mesh import Mesh
from council_node.base import clock
from council_node.base.errors import Conflict, HubError, NotFound
from council_node.base.tasks import Supervisor
from council_node.base.waiting import Notifier
from council_node.core.caller import SYSTEM
from council_node.core.context import Context
from council_node.core.database import Database
from council_node.core.hooks import Hooks
from council_node.core.purges import apply_purges
from council_node.core.status import NodeStatus
from council_node.core.transaction import Writing
from council_node.replication.mirrors.mirror_set import MirrorSet
from council_node.replication.mirrors.model import Copies, Copy
from council_node.replication.mirrors.operations import ListCopies, list_copies
from council_node.replication.ownership.adoptions import Adoption, complete_adoption
from council_node.replication.ownership.arrival import own_from_copy
from council_node.replication.ownership.epochs import adoption_epoch
from council_node.replication.ownership.operations.adopt import (
    AdoptCopy,
    AdoptedRoom,
    NodeAdopted,
    adopt_copy,
)
from council_node.replication.ownership.withdrawals import withdrawn_by
from council_node.replication.rows.additions import additions_between, names_of
from council_node.replication.rows.export import snapshot_page
from council_node.store.formats import present_format

log = logging.getLogger(__name__)

# A large room takes longer than a call may, so its holder answers this often and is asked again.
ANSWER_SECONDS = 3.0
LISTING_SECONDS = 2.0


class HeldCopy(NamedTuple):
    holder: str
    copy: Copy

    @property
    def freshness(self) -> tuple[int, int]:
        return self.copy.epoch, self.copy.position


def freshest(answers: Iterable[Copies]) -> dict[str, list[HeldCopy]]:
    """By uid, the whole copies that no other is ahead of. Those in the latest data format come first."""
    whole = defaultdict(list)
    for answer in sorted(answers, key=lambda it: it.holder):
        for copy in answer.copies:
            if copy.complete:
                whole[copy.uid].append(HeldCopy(answer.holder, copy))
    best = {uid: max(it.freshness for it in copies) for uid, copies in whole.items()}
    for copies in whole.values():
        copies.sort(key=lambda it: -it.copy.format)
    return {uid: [it for it in copies if it.freshness == best[uid]] for uid, copies in whole.items()}


class MeshAdopter:
    def __init__(
        self, ctx: Context, mesh: Mesh, database: Database, mirrors: MirrorSet, tasks: Supervisor
    ) -> None:
        self._ctx = ctx
        self._mesh = mesh
        self._database = database
        self._mirrors = mirrors
        self._tasks = tasks
        self._adopting: dict[str, asyncio.Task[None]] = {}
        self._failures: dict[str, HubError] = {}
        self._relisted = Notifier()
        mesh.directory.watch(lambda names: self._relisted.notify())

    async def adopt(self, lost: NodeStatus, *, dry_run: bool) -> NodeAdopted:
        ctx, directory = replace(self._ctx, warnings=[]), self._mesh.directory
        answers = await asyncio.gather(
            *(self._copies_at(ctx, it) for it in ctx.cluster.status().nodes if it.id != lost.id)
        )
        copies = freshest(answers)
        names = {node.id: node.node for node in ctx.cluster.status().nodes}
        rooms, without_copy, failures = [], [], []
        for listing in sorted(directory.listed_by(lost.id).values(), key=lambda it: it.name):
            if directory.holder_of(listing.uid) != lost.id:
                continue
            if not (candidates := copies.get(listing.uid)):
                without_copy.append(listing.name)
                continue
            try:
                held = candidates[0] if dry_run else await self.adopt_one_of(candidates, listing.epoch)
            except HubError as error:
                failures.append(error.about(listing.name))
                continue
            as_of = clock.to_datetime(max(it.copy.as_of for it in candidates))
            missing = ctx.with_services(_missing_from, held.copy, lost.format)
            rooms.append(
                AdoptedRoom(room_id=listing.name, node=names[held.holder], as_of=as_of, missing=missing)
            )
            if missing:
                ctx.warn(
                    f"the copies on node {names[held.holder]} were made for an earlier release than node "
                    f"{lost.node} ran. They lack these, if the rooms had any: {', '.join(missing)}."
                )
        if forgotten := not (dry_run or without_copy or failures):
            await self._mesh.forget(lost.id)
        return NodeAdopted(
            node=lost.node,
            id=lost.id,
            last_contact=lost.last_contact,
            dry_run=dry_run,
            rooms=rooms,
            without_copy=without_copy,
            failures=failures,
            forgotten=forgotten,
            warnings=ctx.warnings,
        )

    async def adopt_one_of(self, candidates: list[HeldCopy], known_epoch: int) -> HeldCopy:
        """Have one of these equally fresh copies adopted. The next is tried only after a clear refusal."""
        *others, last = candidates
        epoch = adoption_epoch([known_epoch, last.copy.epoch])
        for held in others:
            with suppress(Conflict):
                return await self._order_adoption(held, epoch)
        return await self._order_adoption(last, epoch)

    async def adopt_copy(self, copy: Copy, epoch: int) -> bool:
        if copy.uid not in self._adopting:
            self._adopting[copy.uid] = self._tasks.keep_running(
                "adopt", lambda: self._adopt_here(copy, epoch)
            )
        done, _ = await asyncio.wait([self._adopting[copy.uid]], timeout=ANSWER_SECONDS)
        if done:
            self._adopting.pop(copy.uid, None)
            if failure := self._failures.pop(copy.uid, None):
                raise failure
        return bool(done) and self._is_listed(copy.uid, epoch)

    async def _copies_at(self, ctx: Context, node: NodeStatus) -> Copies:
        if node.id != ctx.here:
            await self._mesh.sync_directory(node.id)
        try:
            return await ctx.call(list_copies, ListCopies(), on=node.id)
        except HubError:
            ctx.warn(f"node {node.node} did not answer, and may hold fresher copies.")
            return Copies(holder=node.id)

    async def _order_adoption(self, held: HeldCopy, epoch: int) -> HeldCopy:
        order = AdoptCopy(room=held.copy, epoch=epoch)
        while not (await self._ctx.call(adopt_copy, order, on=held.holder)).done:
            pass
        if held.holder != self._ctx.here:
            await self._mesh.sync_directory(held.holder)
        return held

    async def _adopt_here(self, copy: Copy, epoch: int) -> None:
        if self._is_listed(copy.uid, epoch):
            return
        try:
            await self._copy_into_database(copy, epoch)
        except HubError as error:
            self._failures[copy.uid] = error
            return
        except Exception:
            log.exception("An adoption failed", extra={"room": copy.name})
            self._failures[copy.uid] = HubError(
                "The adoption failed. The adopting node's log has the details."
            )
            return
        log.warning("Adopted room %r from node %s", copy.name, copy.owner_name, extra={"room": copy.name})
        await self._relisted.until(lambda: self._is_listed(copy.uid, epoch), LISTING_SECONDS)

    async def _copy_into_database(self, copy: Copy, epoch: int) -> None:
        uid = copy.uid
        if (mirror := self._mirrors.find(copy.owner, copy.life)) is None:
            raise NotFound(f"Node {self._ctx.identity.name} no longer has its copy of room {copy.name!r}.")
        adoption = Adoption(
            uid=uid,
            former=copy.owner,
            heir=self._ctx.here,
            epoch=epoch,
            life=copy.life,
            position=copy.position,
            format=copy.format,
            copied_epoch=copy.epoch,
        )
        # The owner may come back at this very moment, and the copy must not change meanwhile.
        async with mirror.changing, self._mirrors.borrow(copy.owner, copy.life) as copy_node:
            await own_from_copy(
                self._database,
                uid,
                lambda bookmark: copy_node.read(SYSTEM, lambda tx: snapshot_page(tx, uid, bookmark)),
                epoch,
                partial(_finish_adoption, adoption=adoption),
            )

    def _is_listed(self, uid: str, epoch: int) -> bool:
        listing = self._mesh.directory.own.rooms.get(uid)
        return listing is not None and listing.epoch >= epoch


def _missing_from(copy: Copy, owners_format: int, hooks: Hooks) -> list[str]:
    known = names_of(additions_between(hooks, copy.format, owners_format))
    is_later = owners_format > max(copy.format, present_format())
    return [*known, f"what is new in data format {owners_format}"] if is_later else known


def _finish_adoption(tx: Writing, adoption: Adoption) -> None:
    """Apply the purges and changes of privacy that this node has heard of, which the copy may predate."""
    if withdrawn_by(tx, adoption.uid) == adoption.former:
        raise Conflict("The room was made private after this copy was taken.")
    complete_adoption(tx, adoption)
    apply_purges(tx)
