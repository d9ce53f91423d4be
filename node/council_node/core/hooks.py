"""How a lower layer calls the features without naming them.

The layer declares a class for each point at which they may join in, such as `MessageObserver`. A feature
subclasses it and lists an instance in its `Feature`. The layer then asks for all that are of that class.
A hook that needs services is listed as a service instead, and is found all the same.
"""

from collections.abc import Iterable
from typing import Any, Self, TypeVar

from council_node.core.feature import Feature

T = TypeVar("T")


class Hooks:
    def __init__(self, hooks: Iterable[object] = ()) -> None:
        self._all = tuple(hooks)
        self._by_kind: dict[type, tuple[Any, ...]] = {}

    @classmethod
    def of(cls, features: Iterable[Feature]) -> Self:
        return cls(hook for feature in features for hook in feature.hooks)

    def add(self, hook: object) -> None:
        self._all += (hook,)
        self._by_kind.clear()

    def __call__(self, kind: type[T]) -> tuple[T, ...]:
        """In the order of the features' list."""
        if (found := self._by_kind.get(kind)) is None:
            found = self._by_kind[kind] = tuple(hook for hook in self._all if isinstance(hook, kind))
        return found
