"""The posts that wait for a room at all the live nodes. Only the node that queued one stores it."""

import asyncio
import heapq
import json
from collections.abc import Collection
from dataclasses import replace
from functools import partial

from council_cluster.mesh.mesh import Mesh
from council_cluster.routing.mirror_reads import Absence, MirrorReads
from council_node.base import limits
from council_node.base.errors import HubError
from council_node.core.catalog import Catalog
from council_node.core.context import Context
from council_node.core.operation import A, Operation, R
from council_node.core.queueing import AsPost
from council_node.replication.outbox.operations import list_pending
from council_node.replication.outbox.pending import PENDING_SHOWN, AskPending, NodePending, PendingTarget
from council_node.rooms.pending import PENDING_FORMAT, PendingPost, QueuedPost, QueueObserver, Surroundings

# The caller may already have waited for the owner.
PATIENCE_SECONDS = 0.5


class PendingPosts:
    def __init__(self, system: Context, mesh: Mesh, mirror_reads: MirrorReads, catalog: Catalog) -> None:
        self._catalog = catalog
        self._system = system
        self._mesh = mesh
        self._mirror_reads = mirror_reads

    async def shown(self, uid: str, besides: Collection[str], offset: int) -> tuple[list[PendingPost], int]:
        """The newest, and how many there are. Ask only for a caller who has been shown the room."""
        newest = min(offset, limits.OUTBOX_POSTS) + PENDING_SHOWN + len(besides)
        parts = await self._ask_all(AskPending(room_uid=uid, newest=newest))
        merged = heapq.merge(*(part.posts for part in parts), key=lambda post: post.created_at)
        posts = list({post.id: post for post in merged if post.id not in besides}.values())
        end = len(posts) - offset if offset < len(posts) else len(posts)
        return posts[:end][-PENDING_SHOWN:], len({it for part in parts for it in part.ids} - set(besides))

    async def find(self, reference: str, uid: str = "", *, whole: bool = False) -> PendingTarget | None:
        """By its id or handle, in the room with this uid or in any."""
        parts = await self._ask_all(AskPending(room_uid=uid, parent=reference, whole=whole))
        return next((part.parent for part in parts if part.parent), None)

    async def prepared(self, ctx: Context, post: QueuedPost) -> QueuedPost:
        """With where the post that it replies to waits, and what the features add."""
        parts = await self._ask_all(AskPending(room_uid=post.destination, parent=self._parent_of(post)))
        holding = next((part for part in parts if part.parent), None)
        if holding and holding.node_id != ctx.here:
            post = post._replace(parent_node=holding.node_id)
        around = Surroundings(
            parent=holding.parent if holding else None,
            person_at=max(part.person_at for part in parts),
            from_copy=partial(self._from_copy, post.destination),
            is_post=isinstance(self._catalog.operations[post.operation].queueing, AsPost),
        )
        for observer in ctx.node.database.hooks(QueueObserver):
            post = await observer.queueing(ctx, post, around)
        return post

    async def is_before_parent(self, post: QueuedPost) -> bool:
        """Whether a live node has yet to deliver the post that this one replies to."""
        if not (post.parent_node and self._mesh.is_alive(post.parent_node)):
            return False
        asked = AskPending(room_uid=post.destination, parent=self._parent_of(post))
        return (await self._ask(post.parent_node, asked)).parent is not None

    async def has_parent_waiting(self, post: QueuedPost) -> bool:
        """At any live node, since the one that has it may have been out of reach when this was queued."""
        parent = self._parent_of(post)
        return bool(parent and await self.find(parent, post.destination))

    async def _ask_all(self, asked: AskPending) -> list[NodePending]:
        """This node's first. The owner is left out, since it may be frozen and not yet marked."""
        mesh, owner = self._mesh, self._mesh.directory.holder_of(asked.room_uid)
        peers = [it for it in sorted(mesh.alive()) if it != owner and mesh.format_of(it) >= PENDING_FORMAT]

        async def ask_peer(node_id: str) -> NodePending:
            try:
                return await self._ask(node_id, asked)
            except HubError:
                return NodePending(node_id=node_id)

        return await asyncio.gather(
            self._ask(self._system.here, asked),
            *(ask_peer(it) for it in peers if not mesh.silence.is_silent(it)),
        )

    async def _ask(self, node_id: str, asked: AskPending) -> NodePending:
        return await self._impatient().call(list_pending, asked, on=node_id)

    def _impatient(self) -> Context:
        return replace(self._system, allow_partial=True, patience=PATIENCE_SECONDS, warnings=[])

    async def _from_copy(self, uid: str, operation: Operation[A, R], args: A) -> R | None:
        ctx = self._impatient()
        owner = self._mesh.directory.holder_of(uid) or ctx.here
        try:
            return await self._mirror_reads.at_room(ctx, operation, args, Absence(owner, "it is away"))
        except HubError:
            return None

    def _parent_of(self, post: QueuedPost) -> str | None:
        """The message that it replies to or, like an answer or a reaction, is about."""
        field = self._catalog.operations[post.operation].parent_field
        reference: str | None = json.loads(post.arguments).get(field)
        return reference
