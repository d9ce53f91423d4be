"""What an operation can do while it runs: use this node, and call other operations anywhere."""

from __future__ import annotations

import asyncio
import math
from collections.abc import Awaitable, Callable, Iterable
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeVar

from council_node.base.errors import Conflict, HubError, StorageFailure
from council_node.base.model import Model
from council_node.core.arguments import Arguments
from council_node.core.batches import outcome_of
from council_node.core.caller import Caller
from council_node.core.database import Database
from council_node.core.requests import Request
from council_node.core.services import Services, needs_of
from council_node.core.status import ClusterStatus
from council_node.core.transaction import Identity, Reading, Writing
from council_node.store import Event

if TYPE_CHECKING:
    from council_node.core.operation import Operation

A = TypeVar("A", bound=Arguments)
R = TypeVar("R", bound=Model)
T = TypeVar("T")


class Host(Protocol):
    """The node that an operation runs on. A handler asks for services by its parameters, not through this."""

    database: Database
    services: Services


class Routing(Protocol):
    """The cluster, as a node sees it."""

    async def route(self, ctx: Context, operation: Operation[A, R], args: A, on: str | None = None) -> R: ...

    async def fan_out(self, ctx: Context, operation: Operation[A, R], args: A) -> list[R]: ...

    async def part_of(self, ctx: Context, operation: Operation[A, R], args: A, node_id: str) -> list[R]: ...

    def reserve(self, name: str, *, ask_peers: bool = True) -> AbstractAsyncContextManager[bool]:
        """Hold this while giving a room a public name. Raises RoomTaken if a peer has it.

        Gives False if this node lists the name. That room may leave at any moment, and keeps its name.
        """

    async def refresh(self, owner: str) -> None:
        """Ask a peer what it lists now, for when the directory has proved wrong about it."""

    async def tell_peers(self, events: list[Event]) -> None:
        """Wait until the live peers know what these events did to the directory and the records."""

    def status(self) -> ClusterStatus: ...

    def format_of(self, node_id: str) -> int:
        """A node's data format, from memory."""

    def earliest_format(self) -> int:
        """Of all known nodes."""

    def is_forgotten(self, node_id: str) -> bool:
        """Whether an operator has said that a node is gone for good."""

    def holder_of(self, room_uid: str) -> str | None:
        """The node that the directory lists a public room under."""

    def owner_of(self, name: str) -> str | None:
        """The peer that the directory lists a public room of this name under."""


class SilentNode(NamedTuple):
    name: str
    reason: str


@dataclass(slots=True)
class Context:
    node: Host
    cluster: Routing
    caller: Caller
    request_id: str | None = None
    # Whether the caller would rather have part of an answer soon than all of it late.
    allow_partial: bool = False
    # Whether to dial a peer even though it is taken to be down.
    dial_dead_peers: bool = False
    # Whether a mirror may answer for an owner that is away. Nothing that a write relies on may be stale.
    accepts_copies: bool = False
    # False while a step runs for a room whose name is not reserved, since a room here had it.
    may_create_room: bool = True
    # On the monotonic clock. After it, no step of this call is sent to a peer.
    deadline: float = math.inf
    # How many seconds a fan-out may wait for a peer, if that is less than usual.
    patience: float = math.inf
    # The name of the peer at which the call came in.
    origin: str | None = None
    # Shared by every step of one call, and returned with its result.
    warnings: list[str] = field(default_factory=list)
    # Shared likewise: the names of the nodes on which a step has written.
    written_on: set[str] = field(default_factory=set)
    # Shared likewise: the names of the nodes that know no sessions, where the caller's would have mattered.
    sessionless: set[str] = field(default_factory=set)
    # Shared likewise: the ids of the nodes that have rooms which a fan-out could not read, even from a mirror.
    unread_nodes: set[str] = field(default_factory=set)
    # Shared likewise: the nodes that did not answer a fan-out, by id.
    silent_nodes: dict[str, SilentNode] = field(default_factory=dict)
    # What this step itself has written.
    events: list[Event] = field(default_factory=list)

    @property
    def identity(self) -> Identity:
        return self.node.database.identity

    @property
    def here(self) -> str:
        """This node's id."""
        return self.identity.id

    @property
    def on_copy(self) -> bool:
        """Whether `node` is a mirror that answers for an absent owner."""
        return bool(self.caller.scope and self.caller.scope.copy_of)

    @property
    def silent(self) -> list[str]:
        """The names of `silent_nodes`, for an error that says what no other node has."""
        return sorted(node.name for node in self.silent_nodes.values())

    async def read(self, work: Callable[[Reading], T]) -> T:
        return await self.node.database.read(self.caller, work)

    async def write(self, work: Callable[[Writing], T]) -> T:
        if self.on_copy:
            raise Conflict(f"Only node {self.identity.name} can change its rooms, and it is away.")

        def run(tx: Writing) -> tuple[T, list[Event]]:
            tx.may_create_room = self.may_create_room
            return work(tx), tx.events

        result, events = await self.node.database.write(self.caller, run)
        self.events += events
        if events:
            self.written_on.add(self.identity.name)
        return result

    def apply_once(
        self, tx: Writing, tool: str, args: Arguments, result: type[R], apply: Callable[[], R]
    ) -> R:
        """What a `Writing` handler gets by itself, for a transaction of a tool that has no place."""
        if self.request_id is None:
            return apply()
        return Request.of(self.caller, self.request_id, tool, None, args).apply_once(tx, result, apply)

    async def run_once(
        self, tool: str, args: Arguments, result: type[R], run: Callable[[], Awaitable[R]]
    ) -> R:
        """Likewise for work that is no transaction. It is remembered only once it has ended."""
        if self.request_id is None:
            return await run()
        request = Request.of(self.caller, self.request_id, tool, None, args)
        if (earlier := await self.read(lambda tx: request.earlier_result(tx, result))) is not None:
            return earlier
        done = await run()
        with suppress(StorageFailure):  # A backup to another disk has worked even if this one is full.
            await self.write(lambda tx: request.apply_once(tx, result, lambda: done))
        return done

    async def call(self, operation: Operation[A, R], args: A, *, on: str | None = None) -> R:
        """Run an operation at its declared place, or `on` the node with that id."""
        return await self.cluster.route(replace(self, events=[]), operation, args, on)

    async def attempt(self, operation: Operation[A, R], args: A) -> R | HubError:
        return await outcome_of(self.call(operation, args))

    async def each(self, operation: Operation[A, R], items: Iterable[A]) -> list[R | HubError]:
        """Split a batch by owner: every item runs at its own place, at once, and fails alone."""
        attempts = [self.attempt(operation, args) for args in items]
        # One alone needs no task of its own.
        return [await attempts[0]] if len(attempts) == 1 else await asyncio.gather(*attempts)

    async def gather(self, operation: Operation[A, R], args: A, *, everywhere: bool = True) -> list[R]:
        """This node's answer, then those of the peers that gave one. The others become warnings."""
        if not everywhere:
            return [await self.call(operation, args, on=self.here)]
        return await self.cluster.fan_out(replace(self, events=[]), operation, args)

    async def ask(self, operation: Operation[A, R], args: A, *, of: str) -> list[R]:
        """One node's part of what `gather` would give. While it is away, that comes in pieces from mirrors."""
        return await self.cluster.part_of(replace(self, events=[]), operation, args, of)

    def with_services(self, function: Callable[..., T], *given: object) -> T:
        """Call a function that, like a handler, asks for services after the arguments that it is given."""
        return function(*given, *self.node.services.meeting(needs_of(function, skip=len(given))))

    def detached(self, caller: Caller) -> Context:
        """For work that outlives this call, and so has neither its deadline nor its request id."""
        return Context(self.node, self.cluster, caller)

    def consulting_copies(self) -> Context:
        """For what a write may take from a mirror, since the owner will check it again."""
        return replace(self, accepts_copies=True, warnings=[])

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)
