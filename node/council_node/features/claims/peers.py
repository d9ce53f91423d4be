"""Asking the nodes that know of repositories, without waiting for those that are away."""

import asyncio
from contextlib import suppress
from dataclasses import replace

from council_node.base.errors import HubError
from council_node.core.context import Context
from council_node.core.operation import A, Operation, R
from council_node.core.status import NodeStatus
from council_node.features.claims.model import REPOSITORIES_FORMAT

PATIENCE_SECONDS = 1.0


def able_nodes(ctx: Context) -> list[NodeStatus]:
    """This node first."""
    return [it for it in ctx.cluster.status().nodes if it.format >= REPOSITORIES_FORMAT]


async def ask_live_nodes(
    ctx: Context, operation: Operation[A, R], args: A, seconds: float = PATIENCE_SECONDS
) -> dict[str, R]:
    """The answers that came in time, by node id. Unlike `gather`, it warns nobody and uses no mirror."""
    answers: dict[str, R] = {}
    asking = replace(ctx, allow_partial=True, accepts_copies=False, warnings=[])

    async def ask(peer_id: str) -> None:
        with suppress(HubError, TimeoutError):
            async with asyncio.timeout(seconds):
                answers[peer_id] = await asking.call(operation, args, on=peer_id)

    peers = [it.id for it in able_nodes(ctx)[1:] if it.state == "alive"]
    own, *_ = await asyncio.gather(asking.call(operation, args, on=ctx.here), *map(ask, peers))
    assert own is not None
    return {ctx.here: own, **answers}
