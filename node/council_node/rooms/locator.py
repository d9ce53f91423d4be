"""A hook for rooms that people know by names of their own, so that a key can be granted one by that name."""

from typing import NamedTuple

from council_node.core.context import Context


class LocatedRoom(NamedTuple):
    id: str
    uid: str
    node_id: str
    visibility: str


class RoomLocator:
    # How the ids of these rooms begin.
    prefix: str

    async def locate(self, ctx: Context, name: str) -> LocatedRoom:
        """On whichever node has it. Raises NotFound."""
        raise NotImplementedError
