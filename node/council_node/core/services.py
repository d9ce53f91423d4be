"""The long-lived objects of a node, and how a piece of code is handed the ones that it uses.

A handler, a job or a service's constructor names what it needs by the types of its parameters:

    async def who_is_here(ctx: Context, args: WhoIsHere, presence: Presence) -> Roster: ...

`Slack | None` asks for a service that a node may be without.
"""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from types import NoneType
from typing import Any, NamedTuple, TypeVar, cast, get_args

T = TypeVar("T")


class Closing(ABC):
    """A service that holds something which must be released when the node closes."""

    @abstractmethod
    async def close(self) -> None: ...


class Need(NamedTuple):
    kind: type
    optional: bool


@cache
def needs_of(function: Callable[..., Any], skip: int = 0) -> tuple[Need, ...]:
    """What a function or a class asks for, after its first `skip` parameters."""
    hints = [it.annotation for it in inspect.signature(function, eval_str=True).parameters.values()][skip:]
    if hints[:1] == [inspect.Parameter.empty]:  # A method, whose `self` is the service of its class.
        hints[0] = getattr(inspect.getmodule(function), function.__qualname__.partition(".")[0])
    return tuple(
        Need(get_args(hint)[0], True) if NoneType in get_args(hint) else Need(hint, False) for hint in hints
    )


class Services:
    """One object for each type."""

    def __init__(self) -> None:
        self._by_kind: dict[type, Any] = {}

    def __getitem__(self, kind: Callable[..., T]) -> T:
        try:
            return cast(T, self._by_kind[cast(type, kind)])
        except KeyError:
            raise LookupError(f"No feature of this node provides {kind.__name__}") from None

    def get(self, kind: Callable[..., T]) -> T | None:
        return self._by_kind.get(cast(type, kind))

    def add(self, service: T, kind: type | None = None) -> T:
        """Give `kind` where the service is asked for by a protocol, and not by its own class."""
        self._by_kind[kind or type(service)] = service
        return service

    @contextmanager
    def providing(self, service: T, kind: type | None = None) -> Iterator[T]:
        """For a service that a node has only for a while, such as while it is in a mesh."""
        try:
            yield self.add(service, kind)
        finally:
            del self._by_kind[kind or type(service)]

    def meeting(self, needs: tuple[Need, ...]) -> list[Any]:
        return [self._meet(need) for need in needs]

    def call(self, function: Callable[..., T], *extra: object) -> T:
        """Call a function or a class with what it asks for, which may be among `extra`."""
        given = {type(it): it for it in extra}
        return function(*(given.get(need.kind) or self._meet(need) for need in needs_of(function)))

    async def close(self) -> None:
        """The last that was added goes first."""
        for service in reversed(self._by_kind.values()):
            if isinstance(service, Closing):
                await service.close()

    def _meet(self, need: Need) -> Any:
        return self.get(need.kind) if need.optional else self[need.kind]
