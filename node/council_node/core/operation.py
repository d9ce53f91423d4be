"""An operation is declared once. MCP, REST, the client, forwarding and the docs derive from that.

A handler's first parameter says how it runs:

- `Reading`: a plain function on one snapshot of the database;
- `Writing`: a plain function in one transaction, applied once for each request id;
- `Context`: a coroutine that puts other operations together, wherever they run. After its arguments it
  may ask for any of the node's services (`services.py`).
"""

import inspect
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import (
    Any,
    Concatenate,
    Generic,
    Literal,
    ParamSpec,
    Protocol,
    TypedDict,
    TypeVar,
    Unpack,
    get_type_hints,
    overload,
)

from council_node.base.model import Model
from council_node.core.arguments import Arguments, Speaker, Write, marked_field
from council_node.core.caller import Access, Caller
from council_node.core.context import Context
from council_node.core.queueing import AsAddition, Queueing
from council_node.core.requests import Request, leave_receipt
from council_node.core.services import needs_of
from council_node.core.transaction import Reading, Writing

A = TypeVar("A", bound=Arguments)
R = TypeVar("R", bound=Model)
P = ParamSpec("P")

ToolSet = Literal["daily", "core", "hub", "team", "tasks", "cluster", "huddle", "debate", "context"]


@dataclass(frozen=True)
class AtRoom:
    """Run at the owner of the room that this argument names."""

    field: str = "room_id"
    # Off where the name may be a private room's, which must not reach a peer even as a question.
    ask_peers: bool = True


@dataclass(frozen=True)
class AtMessage:
    """Run at the owner of the message that this argument names."""

    field: str = "message_id"


# None: on the node that was asked.
Place = AtRoom | AtMessage | None
# Whether it matters which of an agent's sessions calls, or a function of the arguments and the result that says.
# None: it does for a write in an agent's name. A call is warned if such a step runs where sessions are unknown.
PerSession = Callable[[Any, Any], bool] | bool | None
# For a tool with a place and a `LongPoll`: the coroutine that does its waiting, on the node that was asked. It is
# given the context, the arguments and a function that makes one attempt, and may then ask for services.
Waiting = Callable[..., Awaitable[Any]]


@dataclass(frozen=True)
class Tool:
    """What makes an operation callable from outside."""

    access: Access
    sets: tuple[ToolSet, ...]
    # Shown in the docs, and played by the contract tests.
    examples: Sequence[Mapping[str, Any]]
    destructive: bool = False


@dataclass(frozen=True, eq=False)
class Operation(Generic[A, R]):
    name: str
    description: str
    arguments: type[A]
    result: type[R]
    place: Place
    writes: bool
    tool: Tool | None
    run: Callable[[Context, A], Awaitable[R]]
    queueing: Queueing | None = None
    # Whether a mirror can answer it while the owner is away.
    from_copy: bool = False
    # Whether it runs while a restored node holds other calls back: it helps to rejoin, or shows why that fails.
    while_rejoining: bool = False
    # Whether only this node may call it. To a peer it does not exist.
    local_only: bool = False
    per_session: PerSession = None
    # The first data format that has what it is about. A fan-out leaves out nodes of an earlier one.
    since: int = 0
    # The argument that confines it to one project's rooms. A fan-out leaves out the nodes that have none.
    project_field: str = ""
    waiting: Waiting | None = None

    @cached_property
    def speaker_field(self) -> str | None:
        return marked_field(self.arguments, Speaker)

    def depends_on_session(self, args: A, result: R) -> bool:
        if self.per_session is None:
            return self.writes and self.speaker_field is not None
        return self.per_session(args, result) if callable(self.per_session) else self.per_session

    @property
    def parent_field(self) -> str:
        """The argument that names a message which must arrive before a queued call does."""
        if isinstance(self.place, AtMessage):
            return self.place.field
        return self.queueing.parent_field if self.queueing else ""

    def subject(self, args: A) -> str:
        """The room or message that decides where this call runs."""
        return str(getattr(args, self.place.field)) if self.place else ""

    def project_of(self, args: A) -> str | None:
        return getattr(args, self.project_field) if self.project_field else None

    def request(self, caller: Caller, request_id: str, args: A) -> Request:
        return Request.of(caller, request_id, self.name, self.place.field if self.place else None, args)

    def receipt(self, request: Request) -> str | None:
        """What the owner keeps of a call that may be queued, if no message shows that it has arrived."""
        if not isinstance(self.queueing, AsAddition) or self.queueing.becomes_message:
            return None
        # A room may be renamed meanwhile.
        return request.fingerprint(with_subject=isinstance(self.place, AtMessage))


class Options(TypedDict, total=False):
    """The fields of an `Operation` that its declaration sets as they are."""

    queueing: Queueing
    while_rejoining: bool
    local_only: bool
    per_session: PerSession
    since: int
    project_field: str
    waiting: Waiting


class Declare(Protocol):
    @overload
    def __call__(
        self, handler: Callable[Concatenate[Context, A, P], Coroutine[Any, Any, R]], /
    ) -> Operation[A, R]: ...
    @overload
    def __call__(self, handler: Callable[[Writing, A], R], /) -> Operation[A, R]: ...


def tool(
    access: Access,
    *sets: ToolSet,
    examples: Sequence[Mapping[str, Any]],
    at: Place = None,
    destructive: bool = False,
    **options: Unpack[Options],
) -> Declare:
    """Declare an operation that anyone with `access` may call. Its docstring is what agents read."""
    return partial(_declare, place=at, tool=Tool(access, sets, examples, destructive), options=options)


def step(
    at: Place = None, *, idempotent: bool = False, from_copy: bool | None = None, **options: Unpack[Options]
) -> Declare:
    """Declare a part of a tool. Only other operations call it, on this node or from a peer.

    A request id is remembered for one write to each room or message. Any further write that the same
    tool makes there must be `idempotent`: harmless to repeat.

    While an owner is away, a mirror answers any read with a place. `from_copy` says otherwise: True for a
    node's part of a fan-out over rooms, False where a stale answer would mislead.
    """
    return partial(_declare, place=at, tool=None, options=options, idempotent=idempotent, from_copy=from_copy)


def _declare(
    handler: Callable[..., Any],
    place: Place,
    tool: Tool | None,
    options: Options,
    idempotent: bool = False,
    from_copy: bool | None = None,
) -> Operation[Any, Any]:
    name = handler.__name__
    session, arguments, *_, result = get_type_hints(handler).values()
    needs = needs_of(handler, skip=2)
    writes = session is Writing or issubclass(arguments, Write)
    if tool and writes and not issubclass(arguments, Write):
        raise TypeError(f"{name} writes, so its arguments must derive from Write")

    def compose(ctx: Context, args: Any) -> Any:
        return handler(ctx, args, *ctx.node.services.meeting(needs))

    async def read(ctx: Context, args: Any) -> Any:
        return await ctx.read(lambda tx: handler(tx, args))

    async def write(ctx: Context, args: Any) -> Any:
        if idempotent or ctx.request_id is None:
            return await ctx.write(lambda tx: handler(tx, args))
        request = operation.request(ctx.caller, ctx.request_id, args)

        def apply(tx: Writing) -> Any:
            outcome = handler(tx, args)
            if receipt := operation.receipt(request):
                leave_receipt(tx, receipt)
            return outcome

        return await ctx.write(lambda tx: request.apply_once(tx, result, lambda: apply(tx)))

    operation: Operation[Any, Any] = Operation(
        name=name,
        description=" ".join((inspect.getdoc(handler) or "").split()),
        arguments=arguments,
        result=result,
        place=place,
        writes=writes,
        tool=tool,
        run={Reading: read, Writing: write, Context: compose}[session],
        from_copy=not writes and (place is not None if from_copy is None else from_copy),
        **options,
    )
    return operation
