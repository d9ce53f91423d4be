"""The archives of every node, and one of them a page at a time."""

from starlette.responses import Response

from council_gateway.api.dashboard.visit import Visit, page
from council_node.features.archives.operations.archiving import list_archives, read_archive


@page("/archives")
async def archives(visit: Visit) -> Response:
    position = visit.query.get("page")
    if room_id := visit.query.get("room"):
        reading = await visit.call(read_archive, room_id=room_id, page=position)
        return await visit.render("archive.html", reading=reading)
    return await visit.render("archives.html", found=await visit.call(list_archives, page=position))
