import time
import uuid
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from functools import partial
from typing import TypeVar

from council_cluster.mesh.conflicts import THIS_IS_A_COPY
from council_cluster.mesh.directory.listing import NameTaken
from council_cluster.mesh.mesh import Mesh
from council_cluster.routing.admission import Admission, waits
from council_cluster.routing.call_log import log_call, logged
from council_cluster.routing.mirror_reads import Absence
from council_cluster.routing.outcomes import for_whole_call, internal_error, with_warnings
from council_cluster.routing.peers import Peers
from council_cluster.routing.remote import WHOLE_WRITE_SECONDS, Remote
from council_cluster.routing.to_owner import CallToOwner, is_about
from council_cluster.transport.envelope import Unreachable
from council_node import __version__
from council_node.base.errors import (
    Busy,
    Conflict,
    HubError,
    OwnerUnreachable,
    RecordNotFound,
    RoomNotFound,
    RoomTaken,
)
from council_node.base.model import Model
from council_node.core.arguments import Arguments, ClusterWide, Speaker, Write, marked, undecorated
from council_node.core.caller import Caller
from council_node.core.calls import CallObserver
from council_node.core.context import Context
from council_node.core.node import Node
from council_node.core.operation import AtMessage, AtRoom, Operation
from council_node.core.status import ClusterStatus, NodeStatus, Warns
from council_node.store import Event
from council_node.store.formats import present_format

A = TypeVar("A", bound=Arguments)
R = TypeVar("R", bound=Model)


class Router:
    """The one way to run an operation. While the node is in no mesh, everything runs here."""

    def __init__(self, node: Node) -> None:
        self.node = node
        self.admission = Admission(node.identity.name)
        # Set by `Cluster` for as long as the node is in a mesh.
        self.peers: Peers | None = None

    @property
    def mesh(self) -> Mesh | None:
        return self.peers.mesh if self.peers else None

    async def call(self, operation: Operation[A, R], args: A, caller: Caller) -> R:
        """Run a call that came in at this node. It raises nothing but HubError."""
        with self.node.meter.measuring(operation.name, waits=waits(args)), logged(operation.name):
            return await self._call(operation, args, caller)

    def note_refusal(self, tool: str | None, error: HubError) -> None:
        """Count and log a call that never got as far as `call`."""
        self.node.meter.note_refusal(tool, error.code)
        log_call(tool, error.code)

    async def _call(self, operation: Operation[A, R], args: A, caller: Caller) -> R:
        ctx = self.context(operation, args, caller, args.request_id if isinstance(args, Write) else None)
        if operation.writes and self.mesh:
            if self.mesh.is_copy:
                raise Conflict(THIS_IS_A_COPY)
            # One id for all the steps, here and on peers, so that the whole call can be repeated under it.
            ctx.request_id = ctx.request_id or str(uuid.uuid4())
            ctx.deadline = time.monotonic() + WHOLE_WRITE_SECONDS
        request_id = ctx.request_id
        try:
            for observer in self.node.hooks(CallObserver):
                await observer.received(ctx, operation, args)
            if operation.waiting and waits(args):
                again = partial(self._try_again, ctx, operation)
                result: R = await ctx.with_services(operation.waiting, ctx, args, again)
                return with_warnings(result, ctx)
            attempt = partial(self.route, ctx, operation, args)
            # A tool with no place may send its steps to the node that had the room when it began.
            moves = self.peers.moves if self.peers and not operation.place else None
            return with_warnings(await (moves.retrying(attempt) if moves else attempt()), ctx)
        except HubError as error:
            if isinstance(error, RecordNotFound) and self.mesh:
                raise error.unless_on(Remote(self.mesh).absent()).for_caller() from None
            raise for_whole_call(error, ctx, request_id, writes=operation.writes) from None
        except Exception as error:
            raise internal_error(operation.name, self.node.identity.name) from error

    async def route(self, ctx: Context, operation: Operation[A, R], args: A, on: str | None = None) -> R:
        if on == ctx.here or (not on and operation.place is None):
            return await self.run_here(ctx, operation, args)
        ctx = self._unscoped(ctx)
        if on and self.peers:
            return await CallToOwner(self.peers, ctx, operation, args, self.run_here, self._check).on(on)
        if on or operation.place is None:
            return await self.run_here(ctx, operation, args)
        if isinstance(operation.place, AtMessage):
            return await self._past_outbox(ctx, operation, args)
        name = operation.subject(args)
        try:
            return await self._past_outbox(ctx, operation, args)
        except RoomNotFound as missing:
            # An id may itself begin with "#", so it is taken as decoration only when nothing has it.
            if not (is_about(missing, name) and name != undecorated(name)):
                raise
        bare = args.model_copy(update={operation.place.field: undecorated(name)})
        return await self._past_outbox(ctx, operation, bare)

    async def fan_out(self, ctx: Context, operation: Operation[A, R], args: A) -> list[R]:
        if not self.peers:
            return [await self.run_here(ctx, operation, args)]
        return await self.peers.fan_out.gather(
            self._unscoped(ctx), operation, args, lambda here: self.run_here(here, operation, args)
        )

    async def part_of(self, ctx: Context, operation: Operation[A, R], args: A, node_id: str) -> list[R]:
        try:
            return [await self.route(ctx, operation, args, node_id)]
        except OwnerUnreachable as failure:
            if self.peers and ctx.accepts_copies and operation.from_copy:
                away = Absence(node_id, failure.fields["reason"])
                if pieces := await self.peers.mirror_reads.part_of(ctx, operation, args, away, silent=()):
                    return pieces
            raise

    @asynccontextmanager
    async def reserve(self, name: str, *, ask_peers: bool = True) -> AsyncIterator[bool]:
        async with AsyncExitStack() as held:
            if self.mesh:
                owner = self.mesh.owner_of(name) if ask_peers else await self.mesh.look_up(name)
                try:
                    if ask_peers and not owner:
                        await held.enter_async_context(self.mesh.reserve(name))
                except NameTaken as taken:
                    owner = taken.owner
                except Unreachable as stalled:
                    raise Busy(f"Another node is creating room {name!r}. Retry.", retry_after=1) from stalled
                if owner:
                    raise RoomTaken(name, self.mesh.name_of(owner), owner)
            yield not (self.mesh and self.mesh.directory.own.named(name))

    async def refresh(self, owner: str) -> None:
        if self.mesh:
            await self.mesh.sync_directory(owner)

    async def tell_peers(self, events: list[Event]) -> None:
        for catch_up in self.peers.after_write if self.peers and events else ():
            await catch_up(events)

    def status(self) -> ClusterStatus:
        status = self.mesh.status() if self.mesh else self._status_alone()
        warnings = [*status.warnings, *(it for hook in self.node.hooks(Warns) for it in hook.warnings())]
        return status.model_copy(update={"warnings": warnings, "last_backup": self.node.health.last_backup})

    def _status_alone(self) -> ClusterStatus:
        me = self.node.identity
        alone = NodeStatus(
            node=me.name,
            id=me.id,
            state="alive",
            version=__version__,
            format=present_format(),
            health=self.node.health.latest,
        )
        return ClusterStatus(node=me.name, mesh=False, nodes=[alone])

    def format_of(self, node_id: str) -> int:
        return self.mesh.format_of(node_id) if self.mesh else present_format()

    def earliest_format(self) -> int:
        peers = self.mesh.peers() if self.mesh else []
        return min([present_format(), *(self.format_of(it.id) for it in peers)])

    def is_forgotten(self, node_id: str) -> bool:
        return self.mesh is not None and self.mesh.is_forgotten(node_id)

    def holder_of(self, room_uid: str) -> str | None:
        return self.mesh.directory.holder_of(room_uid) if self.mesh else None

    def owner_of(self, name: str) -> str | None:
        return self.mesh.owner_of(name) if self.mesh else None

    async def _try_again(self, ctx: Context, operation: Operation[A, R], args: A) -> R:
        """One attempt of a write that waits. Each has the time of a whole write."""
        return await self.route(
            replace(ctx, deadline=time.monotonic() + WHOLE_WRITE_SECONDS), operation, args
        )

    async def _past_outbox(self, ctx: Context, operation: Operation[A, R], args: A) -> R:
        call = partial(self._at_place, ctx, operation, args)
        return await (self.peers.outbox(ctx, operation, args, call) if self.peers else call())

    async def _at_place(self, ctx: Context, operation: Operation[A, R], args: A) -> R:
        if not self.peers:
            return await self.run_here(ctx, operation, args)
        return await CallToOwner(self.peers, ctx, operation, args, self.run_here, self._check).run()

    def _unscoped(self, ctx: Context) -> Context:
        """For a further step, which is not confined to the copies or rooms that its caller was."""
        return replace(ctx, node=self.node, caller=ctx.caller.within(None)) if ctx.caller.scope else ctx

    async def _check(self, ctx: Context, operation: Operation[A, R], args: A) -> None:
        if self.peers:
            await self.peers.hold.wait(operation, args, ctx.caller)
        if operation.writes and (speaker := marked(args, Speaker)):
            await self.node.keyring.require_name(ctx.caller, speaker, operation.subject(args))
        if self.peers and ctx.request_id and operation.writes and isinstance(operation.place, AtRoom):
            await self.peers.name_conflicts.settled(operation.subject(args))

    async def run_here(self, ctx: Context, operation: Operation[A, R], args: A) -> R:
        await self._check(ctx, operation, args)
        result = await operation.run(ctx, args)
        for observer in self.node.hooks(CallObserver):
            observer.ran(ctx, operation, args)
        await self.tell_peers(ctx.events)
        return result

    def context(self, operation: Operation[A, R], args: A, caller: Caller, request_id: str | None) -> Context:
        if operation.tool:
            caller.require(operation.tool.access, operation.name)
        return Context(
            self.node,
            self,
            caller,
            request_id,
            allow_partial=isinstance(args, ClusterWide) and args.cluster_wide,
            accepts_copies=operation.tool is not None and not operation.writes,
        )
