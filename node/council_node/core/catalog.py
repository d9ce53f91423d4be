"""The operations that a node's features declare, by name."""

import pkgutil
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any

from council_node.base.errors import UnknownOperation
from council_node.core.feature import Feature
from council_node.core.operation import Operation

AnyOperation = Operation[Any, Any]


class Catalog:
    def __init__(self, features: Iterable[Feature]) -> None:
        by_name: dict[str, AnyOperation] = {}
        for feature in features:
            for operation in _declared_in(f"{feature.package}.operations"):
                if by_name.setdefault(operation.name, operation) is not operation:
                    raise TypeError(f"Two operations are named {operation.name}")
        self.operations = dict(sorted(by_name.items()))
        self.tools = {name: operation for name, operation in self.operations.items() if operation.tool}
        self.for_peers = {name: it for name, it in self.operations.items() if not it.local_only}

    def find_tool(self, name: str) -> AnyOperation:
        # Huddle's own names have dots. Some clients refuse those in a list, so they are only accepted.
        if found := self.tools.get(name.replace("huddle.", "huddle_", 1)):
            return found
        nearest = get_close_matches(name[:80], self.tools, n=1)
        advice = f"Did you mean {nearest[0]}?" if nearest else "List the tools to see their names."
        raise UnknownOperation(f"There is no tool {name[:80]!r}. {advice}")


def modules_in(package: ModuleType) -> Iterator[ModuleType]:
    """A module itself and, if it is a package, the modules directly in it."""
    yield package
    for found in pkgutil.iter_modules(getattr(package, "__path__", [])):
        yield import_module(f"{package.__name__}.{found.name}")


@cache
def _declared_in(name: str) -> list[AnyOperation]:
    """Cached, since each mirror is a node with a catalog of its own."""
    modules = modules_in(import_module(name)) if find_spec(name) else ()
    return [value for module in modules for value in vars(module).values() if isinstance(value, Operation)]
