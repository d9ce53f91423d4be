"""Telling the nodes that an owner has chosen to follow it, since no other node does."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from council_cluster.mesh.mesh import Mesh
from council_cluster.routing.remote import Remote
from council_node.base.errors import HubError
from council_node.core.context import Context
from council_node.replication.mirrors.operations import offer_copies
from council_node.replication.mirrors.protocol import Offer

REPEAT_SECONDS = 1.0


def knows_offers(mesh: Mesh, node_id: str) -> bool:
    """A node of the first release makes none, and follows every owner without one."""
    return mesh.format_of(node_id) >= offer_copies.since


class Offering:
    def __init__(self, ctx: Context, mesh: Mesh) -> None:
        self._ctx = ctx
        self._mesh = mesh
        self._latest: dict[str, asyncio.Task[None]] = {}

    def offer(self, holders: Iterable[str], tasks: asyncio.TaskGroup) -> None:
        """Waits for nobody, and leaves out those that were told a moment ago."""
        self._latest = {node: task for node, task in self._latest.items() if not task.done()}
        for node in holders:
            if node not in self._latest and knows_offers(self._mesh, node):
                self._latest[node] = tasks.create_task(self._tell(node))

    async def _tell(self, node_id: str) -> None:
        ctx = replace(self._ctx, warnings=[], written_on=set())
        with suppress(HubError):
            await Remote(self._mesh).forward(ctx, offer_copies, Offer(owner=ctx.here), node_id)
        await asyncio.sleep(REPEAT_SECONDS)
