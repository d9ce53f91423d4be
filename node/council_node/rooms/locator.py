"""A hook for rooms that people know by names of their own, so that a key can be granted one by that name."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from council_node.core.context import Context


class LocatedRoom(NamedTuple):
    id: str
    uid: str
    node_id: str
    visibility: str


class RoomLocator(NamedTuple):
    # How the ids of these rooms begin.
    prefix: str
    # Finds one by name, on whichever node has it. Raises NotFound.
    locate: Callable[[Context, str], Awaitable[LocatedRoom]]
