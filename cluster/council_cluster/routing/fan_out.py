"""Asking each node that may have a part, so that each room is answered for once: by its owner, or from a copy."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from itertools import count

from council_cluster.mesh.membership.model import Member
from council_cluster.mesh.mesh import Mesh
from council_cluster.routing.mirror_reads import Absence, MirrorReads
from council_cluster.routing.moves import MOVE_RETRIES, MOVE_SECONDS, Moves
from council_cluster.routing.remote import Remote
from council_cluster.transport.envelope import Unreachable
from council_node.base.errors import HubError, RoomMoving
from council_node.core.context import Context, SilentNode
from council_node.core.meter import Meter
from council_node.core.operation import A, Operation, R


class FanOut:
    def __init__(self, mesh: Mesh, moves: Moves, mirror_reads: MirrorReads, meter: Meter) -> None:
        self._mesh = mesh
        self._moves = moves
        self._mirror_reads = mirror_reads
        self._meter = meter

    async def gather(
        self, ctx: Context, operation: Operation[A, R], args: A, run_here: Callable[[Context], Awaitable[R]]
    ) -> list[R]:
        """This node's part first."""
        self._meter.fan_outs += 1
        deadline = time.monotonic() + min(ctx.patience, MOVE_SECONDS)
        for tries in count(1):
            before = self._moves.mark()
            own, outcomes = await self._ask(ctx, operation, args, run_here)
            # A room that moved meanwhile may be in two parts, or in none.
            if operation.writes or await self._moves.settled_mark() is before:
                break
            if tries >= MOVE_RETRIES and time.monotonic() > deadline:
                ctx.warn("Rooms kept moving between nodes, so one may be missing or be here twice. Retry.")
                break
        silent = [peer.id for peer, outcome in outcomes if isinstance(outcome, Unreachable)]
        # Not `ctx.warn` as they come, which would order the warnings by chance.
        askers = [replace(ctx, warnings=[]) for _ in outcomes]
        parts = await asyncio.gather(
            *(
                self._part(it, operation, args, *pair, silent)
                for it, pair in zip(askers, outcomes, strict=True)
            )
        )
        for warning in (warning for asker in askers for warning in asker.warnings):
            ctx.warn(warning)
        return [own, *(piece for part in parts for piece in part)]

    async def _ask(
        self, ctx: Context, operation: Operation[A, R], args: A, run_here: Callable[[Context], Awaitable[R]]
    ) -> tuple[R, list[tuple[Member, R | HubError | Unreachable]]]:
        scopes = {} if operation.writes else self._moves.scopes()
        remote = Remote(self._mesh)
        spared = {it.id for it in self._mesh.peers() if self._has_no_part(it, operation, args)}

        async def past_fence(peer: Member) -> R | HubError:
            try:
                return await self._moves.retrying(lambda: remote.forward(ctx, operation, args, peer.id))
            except HubError as error:
                return error

        async def from_peers() -> list[tuple[Member, R | HubError | Unreachable]]:
            outcomes = [
                (peer, await past_fence(peer) if isinstance(outcome, RoomMoving) else outcome)
                async for peer, outcome in remote.ask_all(ctx, operation, args, scopes=scopes, skip=spared)
            ]
            return sorted(outcomes, key=lambda pair: (pair[0].name, pair[0].id))

        here = replace(ctx, caller=ctx.caller.within(scopes.get(ctx.here)))
        return await asyncio.gather(run_here(here), from_peers())

    def _has_no_part(self, peer: Member, operation: Operation[A, R], args: A) -> bool:
        if self._mesh.format_of(peer.id) < operation.since:
            return True
        project = operation.project_of(args)
        # One that is away may have made rooms that we have not heard of, so the caller is told of it.
        if not project or Remote(self._mesh).absence_of(peer.id):
            return False
        return self._mesh.directory.lacks_project(peer.id, project, as_of=peer.directory)

    async def _part(
        self,
        ctx: Context,
        operation: Operation[A, R],
        args: A,
        peer: Member,
        outcome: R | HubError | Unreachable,
        silent: list[str],
    ) -> list[R]:
        failures = self._meter.fan_out_failures
        if isinstance(outcome, Unreachable):
            failures["unreachable"] += 1
            away = Absence(peer.id, outcome.reason)
            ctx.silent_nodes[peer.id] = SilentNode(peer.name, outcome.reason)
            if ctx.accepts_copies and operation.from_copy:
                pieces = await self._mirror_reads.part_of(ctx, operation, args, away, silent)
                if pieces:
                    return pieces
            else:
                ctx.unread_nodes.add(peer.id)
            ctx.warn(f"node {peer.name} did not answer ({outcome.reason}), so its part is missing.")
        elif isinstance(outcome, HubError):
            failures["error"] += 1
            ctx.unread_nodes.add(peer.id)
            ctx.warn(f"node {peer.name} failed, so its part is missing. {outcome.message}")
        else:
            return [outcome]
        return []
