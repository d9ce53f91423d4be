"""Answering a read from mirrors while the owner is away: each room from its freshest copy, and only once."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

from council_cluster.mesh.mesh import Mesh
from council_cluster.routing.remote import Remote
from council_node.base import clock
from council_node.base.errors import Busy, HubError, InvalidArgument, MessageNotFound, RoomNotFound
from council_node.core.caller import Scope
from council_node.core.context import Context
from council_node.core.operation import A, Operation, R
from council_node.replication.mirrors.mirror_set import MirrorSet
from council_node.replication.mirrors.model import Copies, Copy
from council_node.replication.mirrors.operations import ListCopies, list_copies

# The list comes from memory, and the caller may already have waited for the owner.
LISTING_SECONDS = 1.0
ROOMS_NAMED = 3


class Absence(NamedTuple):
    owner: str
    reason: str


class _Share(NamedTuple):
    """The rooms that one holder answers for."""

    holder: str
    copies: list[Copy]


class MirrorReads:
    def __init__(self, mesh: Mesh, mirrors: MirrorSet) -> None:
        self._mesh = mesh
        self._mirrors = mirrors
        self._remote = Remote(mesh)

    async def answer(self, ctx: Context, operation: Operation[A, R], args: A) -> R:
        """At a holder: run a read on the copies in the caller's scope."""
        scope = ctx.caller.scope
        if not (scope and scope.copy_of and operation.from_copy):
            raise InvalidArgument(f"A copy cannot answer {operation.name}.")
        if self._mirrors.find(scope.copy_of) is None:
            raise Busy("This node no longer holds those copies.")
        # This node may have heard that a room is gone or private before the one that asks.
        listed = self._rooms_of(scope.copy_of)
        scope = Scope(copy_of=scope.copy_of, only=[uid for uid in scope.only if uid in listed])
        async with self._mirrors.borrow(str(scope.copy_of)) as copy_node:
            caller = ctx.caller.through_peer().within(scope)
            return await operation.run(replace(ctx, node=copy_node, caller=caller), args)

    async def at_room(self, ctx: Context, operation: Operation[A, R], args: A, away: Absence) -> R | None:
        """None if no copy can be had."""
        name = operation.subject(args)
        uids = {uid for uid, listed in self._rooms_of(away.owner).items() if listed == name}
        held = await self._held(ctx, away.owner, uids, silent=())
        while shares := _shares(held):
            share = shares[0]
            try:
                result = await self._ask(ctx, operation, args, share)
            except HubError as error:
                if not _is_holders_fault(error):
                    if not isinstance(error, RoomNotFound):  # What it lacks may be newer than the copy.
                        error.message += f" Note that {self._source(away, [share], repr(name))}"
                    raise
                del held[share.holder]
            else:
                ctx.warn(self._source(away, [share], repr(name)))
                return result
        return None

    async def at_message(
        self, ctx: Context, operation: Operation[A, R], args: A, absences: Collection[Absence]
    ) -> R | None:
        """None if no copy has the message."""
        silent = [away.owner for away in absences]
        for away in absences:
            for share in _shares(await self._held(ctx, away.owner, self._rooms_of(away.owner), silent)):
                try:
                    result = await self._ask(ctx, operation, args, share)
                except HubError as error:
                    if not (isinstance(error, MessageNotFound) or _is_holders_fault(error)):
                        raise
                else:
                    ctx.warn(self._source(away, [share], "its part"))
                    return result
        return None

    async def part_of(
        self, ctx: Context, operation: Operation[A, R], args: A, away: Absence, silent: Collection[str]
    ) -> list[R]:
        """One node's part of a fan-out, in as many pieces as there are holders. Empty if there is no copy."""
        rooms, ctx = self._rooms_of(away.owner), replace(ctx, allow_partial=True)
        held = await self._held(ctx, away.owner, rooms, silent)
        results: list[R] = []
        used: list[_Share] = []
        served: set[str] = set()

        async def take(share: _Share) -> None:
            try:
                results.append(await self._ask(ctx, operation, args, share))
            except HubError:
                del held[share.holder]
            else:
                used.append(share)
                served.update(copy.uid for copy in share.copies)

        while shares := _shares(held, without=served):
            await asyncio.gather(*map(take, shares))
        if lacking := sorted(name for uid, name in rooms.items() if uid not in served):
            ctx.unread_nodes.add(away.owner)
        if used:
            ctx.warn(self._source(away, used, "its part") + _lack(ctx, lacking))
        return results

    def _rooms_of(self, owner: str) -> dict[str, str]:
        """Names by uid."""
        directory = self._mesh.directory
        return {
            uid: it.name
            for uid, it in directory.listed_by(owner).items()
            if directory.holder_of(uid) == owner
        }

    async def _held(
        self, ctx: Context, owner: str, uids: Collection[str], silent: Collection[str]
    ) -> dict[str, list[Copy]]:
        """By holder, the copies of these rooms that can be read now."""
        if not uids:
            return {}
        asking = replace(ctx, patience=min(ctx.patience, LISTING_SECONDS))
        outcomes = self._remote.ask_all(asking, list_copies, ListCopies(owner=owner), skip={owner, *silent})
        held = {ctx.here: self._mirrors.copies(owner)}
        held |= {peer.id: answer.copies async for peer, answer in outcomes if isinstance(answer, Copies)}
        return {
            holder: [copy for copy in copies if copy.uid in uids and copy.complete and not copy.orphaned]
            for holder, copies in held.items()
        }

    async def _ask(self, ctx: Context, operation: Operation[A, R], args: A, share: _Share) -> R:
        scope = Scope(copy_of=share.copies[0].owner, only=[copy.uid for copy in share.copies])
        ctx = replace(ctx, caller=ctx.caller.within(scope))
        if share.holder == ctx.here:
            return await self.answer(ctx, operation, args)
        return await self._remote.forward(ctx, operation, args, share.holder)

    def _source(self, away: Absence, shares: list[_Share], what: str) -> str:
        oldest = clock.to_datetime(min(copy.as_of for share in shares for copy in share.copies))
        return (
            f"node {self._remote.name_of(away.owner)} did not answer ({away.reason}), "
            f"so {what} comes from a copy as of {oldest:%Y-%m-%d %H:%M:%S} UTC."
        )


def _shares(held: Mapping[str, list[Copy]], without: Collection[str] = ()) -> list[_Share]:
    """Each room goes to the holder of its freshest copy."""
    ranked = sorted(
        ((holder, copy) for holder, copies in held.items() for copy in copies if copy.uid not in without),
        key=lambda pair: (pair[1].epoch, pair[1].as_of, pair[1].position, pair[0]),
    )
    by_holder = defaultdict(list)
    for holder, copy in {copy.uid: (holder, copy) for holder, copy in ranked}.values():
        by_holder[holder].append(copy)
    return [_Share(*share) for share in sorted(by_holder.items())]


def _is_holders_fault(error: HubError) -> bool:
    """Whether another holder might do better: this one is gone, broken or busy."""
    return error.status >= 500


def _lack(ctx: Context, names: list[str]) -> str:
    if not names:
        return ""
    if ctx.caller.is_limited:
        return " Rooms of which there is no copy are missing."
    more = f" and {len(names) - ROOMS_NAMED} more" if len(names) > ROOMS_NAMED else ""
    return f" Missing, for lack of a copy: {', '.join(map(repr, names[:ROOMS_NAMED]))}{more}."
