import asyncio
import json
import logging
import time
import uuid
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TypeVar

from pydantic import ValidationError

from council_cluster.conflicts import THIS_IS_A_COPY
from council_cluster.directory.listing import NameTaken
from council_cluster.envelope import Answer, Envelope, Unreachable
from council_cluster.mesh import Mesh, MeshConfig
from council_cluster.routing.announcer import Announcer
from council_cluster.routing.call_log import log_call, logged
from council_cluster.routing.contests import Contests
from council_cluster.routing.healer import Healer
from council_cluster.routing.locating import find_message_owner, find_room_owner
from council_cluster.routing.publisher import Publisher
from council_cluster.routing.remote import WHOLE_WRITE_SECONDS, Remote
from council_node import __version__, catalog
from council_node.arguments import Arguments, undecorated
from council_node.caller import SYSTEM, Caller
from council_node.context import Context
from council_node.errors import (
    Busy,
    Conflict,
    HubError,
    MessageNotFound,
    RoomNotFound,
    RoomTaken,
    UnknownOperation,
)
from council_node.model import Model, Result
from council_node.node import Node
from council_node.operation import AtMessage, AtRoom, Operation
from council_node.presence.noting import note_visit, note_work
from council_node.status.model import ClusterStatus, NodeStatus
from council_node.visibility import Sight

A = TypeVar("A", bound=Arguments)
R = TypeVar("R", bound=Model)

log = logging.getLogger(__name__)


class Router:
    """The one way to run an operation. Until it joins a mesh, everything runs here."""

    def __init__(self, node: Node) -> None:
        self.node = node
        self.mesh: Mesh | None = None
        self._followers: list[Announcer | Publisher] = []
        self._contests: Contests | None = None
        self._jobs: list[asyncio.Task[None]] = []

    async def join(self, config: MeshConfig) -> Mesh:
        me = self.node.identity
        mesh = Mesh(
            config, me.id, me.name, self.node.store, self._answer, lambda: self.node.health, self.node.feed
        )
        announcer, publisher = Announcer(self.node, mesh), Publisher(self.node, mesh)
        await publisher.prepare()
        await mesh.start(await announcer.snapshot())
        self._contests = Contests(self.node, mesh)
        self._jobs = [
            self.node.keep_running("announce", announcer.follow),
            self.node.keep_running("publish", publisher.follow),
            self.node.keep_running(
                "heal", Healer(Context(self.node, self, SYSTEM), mesh, self._contests).follow
            ),
        ]
        self.mesh, self._followers = mesh, [announcer, publisher]
        return mesh

    async def leave(self) -> None:
        """The node goes on alone, and may join again."""
        if self.mesh is None:
            return
        try:
            await self.mesh.stop()
        finally:
            self.mesh, self._contests, self._followers = None, None, []
            for job in self._jobs:
                job.cancel()
            await asyncio.gather(*self._jobs, return_exceptions=True)

    async def call(self, operation: Operation[A, R], args: A, caller: Caller) -> R:
        """Run a call that came in at this node. It raises nothing but HubError."""
        with self.node.meter.measuring(operation.name, waits=_waits(args)), logged(operation.name):
            return await self._call(operation, args, caller)

    def note_refusal(self, tool: str | None, error: HubError) -> None:
        """Count and log a call that never got as far as `call`."""
        self.node.meter.note_refusal(tool, error.code)
        log_call(tool, error.code)

    async def _call(self, operation: Operation[A, R], args: A, caller: Caller) -> R:
        ctx = self._context(operation, args, caller, getattr(args, "request_id", None))
        if operation.writes and self.mesh:
            if self.mesh.is_copy:
                raise Conflict(THIS_IS_A_COPY)
            # One id for all the steps, here and on peers, so that the whole call can be repeated under it.
            ctx.request_id = ctx.request_id or str(uuid.uuid4())
            ctx.deadline = time.monotonic() + WHOLE_WRITE_SECONDS
        try:
            await note_visit(ctx, operation, args)
            return _with_warnings(await self.route(ctx, operation, args), ctx)
        except HubError:
            raise
        except Exception as error:
            raise self._internal(operation.name) from error

    async def route(self, ctx: Context, operation: Operation[A, R], args: A, on: str | None = None) -> R:
        if on and on != ctx.here and self.mesh:
            return await Remote(self.mesh).forward(ctx, operation, args, on)
        if on or operation.place is None:
            return await self._run(ctx, operation, args)
        if isinstance(operation.place, AtMessage):
            return await self._at_message(ctx, operation, args)
        name = operation.subject(args)
        try:
            return await self._at_room(ctx, operation, args, operation.place)
        except RoomNotFound as missing:
            # An id may itself begin with "#", so it is taken as decoration only when nothing has it.
            if not (_is_about(missing, name) and name != undecorated(name)):
                raise
        bare = args.model_copy(update={operation.place.field: undecorated(name)})
        return await self._at_room(ctx, operation, bare, operation.place)

    async def fan_out(self, ctx: Context, operation: Operation[A, R], args: A) -> list[R]:
        if self.mesh is None:
            return [await self._run(ctx, operation, args)]

        async def from_peers(remote: Remote) -> list[R]:
            outcomes = [outcome async for outcome in remote.ask_all(ctx, operation, args)]
            results, meter = [], self.node.meter
            meter.fan_outs += 1
            for peer, outcome in sorted(outcomes, key=lambda pair: (pair[0].name, pair[0].id)):
                if isinstance(outcome, Unreachable):
                    meter.fan_out_failures["unreachable"] += 1
                    ctx.warn(f"node {peer.name} did not answer ({outcome.reason}), so its part is missing.")
                elif isinstance(outcome, HubError):
                    meter.fan_out_failures["error"] += 1
                    ctx.warn(f"node {peer.name} failed, so its part is missing. {outcome.message}")
                else:
                    results.append(outcome)
            return results

        own, others = await asyncio.gather(self._run(ctx, operation, args), from_peers(Remote(self.mesh)))
        return [own, *others]

    @asynccontextmanager
    async def reserve(self, name: str, *, ask_peers: bool = True) -> AsyncIterator[None]:
        async with AsyncExitStack() as held:
            if self.mesh:
                owner = self.mesh.owner_of(name)
                try:
                    if ask_peers and not owner:
                        await held.enter_async_context(self.mesh.reserve(name))
                except NameTaken as taken:
                    owner = taken.owner
                except Unreachable as stalled:
                    raise Busy(f"Another node is creating room {name!r}. Retry.", retry_after=1) from stalled
                if owner:
                    raise RoomTaken(name, Remote(self.mesh).name_of(owner), owner)
            yield

    async def refresh(self, owner: str) -> None:
        if self.mesh:
            await self.mesh.sync_directory(owner)

    def status(self) -> ClusterStatus:
        if self.mesh:
            return self.mesh.status()
        me = self.node.identity
        alone = NodeStatus(
            node=me.name, id=me.id, state="alive", version=__version__, health=self.node.health
        )
        return ClusterStatus(node=me.name, mesh=False, nodes=[alone])

    async def _at_room(self, ctx: Context, operation: Operation[A, R], args: A, place: AtRoom) -> R:
        """This node is tried first, so its private room hides a peer's room of the same name."""
        name = operation.subject(args)
        try:
            return await self._run(ctx, operation, args)
        except RoomNotFound as missing:
            if self.mesh is None or not _is_about(missing, name) or not Sight(ctx.caller).might_see(name):
                raise
            remote = Remote(self.mesh)
            owner = self.mesh.owner_of(name)
            if not owner and not place.ask_peers:
                raise
        owner = owner or await find_room_owner(remote, ctx, name)
        try:
            return await remote.forward(ctx, operation, args, owner)
        except RoomNotFound as missing:
            if not _is_about(missing, name):
                raise
            # The id may have passed to another node's room a moment ago.
            await self.refresh(owner)
            if (heir := remote.mesh.owner_of(name)) is None or heir == owner:
                raise
        return await remote.forward(ctx, operation, args, heir)

    async def _at_message(self, ctx: Context, operation: Operation[A, R], args: A) -> R:
        reference = operation.subject(args)
        try:
            return await self._run(ctx, operation, args)
        except MessageNotFound as missing:
            if self.mesh is None or not _is_about(missing, reference):
                raise
            remote = Remote(self.mesh)
        owner = await find_message_owner(remote, ctx, reference, to_change=operation.writes)
        return await remote.forward(ctx, operation, args, owner)

    async def _run(self, ctx: Context, operation: Operation[A, R], args: A) -> R:
        if operation.writes and (speaker := getattr(args, operation.speaker_field or "", None)):
            await self.node.keyring.require_name(ctx.caller, speaker, operation.subject(args))
        if self._contests and ctx.request_id and operation.writes and isinstance(operation.place, AtRoom):
            await self._contests.settled(operation.subject(args))
        result = await operation.run(ctx, args)
        note_work(ctx, operation, args)
        for follower in self._followers:
            await follower.catch_up(ctx.events)
        return result

    async def _answer(self, envelope: Envelope, sender: str) -> Answer:
        """A peer's call runs here or fails. It is never passed on, so it cannot go round in a circle."""
        origin = Remote(self.mesh).name_of(sender) if self.mesh else None
        try:
            with logged(envelope.operation, origin):
                operation, args, caller = self._open(envelope)
                await self.node.keyring.recheck(caller)
                ctx = self._context(operation, args, caller, envelope.request_id or None)
                ctx.origin = origin
                running = self._run(ctx, operation, args)
                # The peer may hang up, but a write with several steps must not stop between them.
                result = await (asyncio.shield(running) if operation.writes else running)
            return Answer(_with_warnings(result, ctx).model_dump_json(exclude_defaults=True).encode())
        except HubError as error:
            failure = error
        except Exception:
            failure = self._internal(envelope.operation)
        return Answer(json.dumps(failure.to_json()).encode(), failed=True)

    def _open(self, envelope: Envelope) -> tuple[catalog.AnyOperation, Arguments, Caller]:
        try:
            operation = catalog.operations()[envelope.operation]
            args = operation.arguments.model_validate_json(envelope.arguments)
            caller = Caller.model_validate_json(envelope.caller)
        except (KeyError, ValidationError) as error:
            raise UnknownOperation(
                f"Node {self.node.identity.name} runs release {__version__}, which cannot do "
                f"{envelope.operation} in this form. Upgrade that node."
            ) from error
        return operation, args, caller.through_peer()

    def _context(
        self, operation: Operation[A, R], args: A, caller: Caller, request_id: str | None
    ) -> Context:
        if operation.tool:
            caller.require(operation.tool.access, operation.name)
        return Context(self.node, self, caller, request_id, hurried=getattr(args, "cluster_wide", False))

    def _internal(self, operation: str) -> HubError:
        log.exception("An operation failed", extra={"operation": operation})
        return HubError(f"{operation} failed inside node {self.node.identity.name}. Its log has the details.")


def _waits(args: Arguments) -> bool:
    return bool(getattr(args, "wait_seconds", None))


def _is_about(error: HubError, subject: str) -> bool:
    return bool(error.fields.get("subject") == subject)


def _with_warnings(result: R, ctx: Context) -> R:
    if not ctx.warnings or not isinstance(result, Result):
        return result
    return result.model_copy(update={"warnings": list(dict.fromkeys([*result.warnings, *ctx.warnings]))})
