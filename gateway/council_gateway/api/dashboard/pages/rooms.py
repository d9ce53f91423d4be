"""Every room, for when the sidebar or home has space for only some."""

from starlette.responses import Response

from council_gateway.api.dashboard.visit import Visit, page
from council_node.rooms.operations.listing import list_rooms

SHOWN = 100


@page("/rooms")
async def rooms(visit: Visit) -> Response:
    asked = visit.given(["search", "tag", "offset"])
    found = await visit.call(list_rooms, cluster_wide=True, limit=SHOWN, **asked)
    offset = visit.query.get("offset", "")
    following = (int(offset) if offset.isdecimal() else 0) + len(found.rooms)
    return await visit.render(
        "rooms.html", found=found, asked=asked, next_offset=following if following < found.total else None
    )
