"""Lets a key be granted a matter by its name or an alias."""

from council_node.core.context import Context
from council_node.features.matters.locating import locate
from council_node.features.matters.room_kind import MATTER_PREFIX
from council_node.rooms.locator import LocatedRoom, RoomLocator


class MatterLocator(RoomLocator):
    prefix = MATTER_PREFIX

    async def locate(self, ctx: Context, name: str) -> LocatedRoom:
        matter = await locate(ctx, name)
        return LocatedRoom(matter.id, matter.uid, matter.node_id, matter.visibility)
