"""Every operation, found in each feature's `operations` module or package."""

import pkgutil
from collections.abc import Iterator
from difflib import get_close_matches
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any

import council_node
from council_node.base.errors import UnknownOperation
from council_node.core.operation import Operation

AnyOperation = Operation[Any, Any]


def modules_in(package: ModuleType) -> Iterator[ModuleType]:
    """A module itself and, if it is a package, the modules directly in it."""
    yield package
    for found in pkgutil.iter_modules(getattr(package, "__path__", [])):
        yield import_module(f"{package.__name__}.{found.name}")


def _declared() -> Iterator[AnyOperation]:
    for feature in pkgutil.iter_modules(council_node.__path__):
        name = f"council_node.{feature.name}.operations"
        if feature.ispkg and find_spec(name):
            for module in modules_in(import_module(name)):
                yield from (value for value in vars(module).values() if isinstance(value, Operation))


@cache
def operations() -> dict[str, AnyOperation]:
    by_name: dict[str, AnyOperation] = {}
    for operation in _declared():
        if by_name.setdefault(operation.name, operation) is not operation:
            raise TypeError(f"Two operations are named {operation.name}")
    return dict(sorted(by_name.items()))


@cache
def tools() -> dict[str, AnyOperation]:
    return {name: operation for name, operation in operations().items() if operation.tool}


def find_tool(name: str) -> AnyOperation:
    # Huddle's own names have dots. Some clients refuse those in a list, so they are only accepted.
    if found := tools().get(name.replace("huddle.", "huddle_", 1)):
        return found
    nearest = get_close_matches(name[:80], tools(), n=1)
    advice = f"Did you mean {nearest[0]}?" if nearest else "List the tools to see their names."
    raise UnknownOperation(f"There is no tool {name[:80]!r}. {advice}")
