"""The sidebar's rooms. Every page fetches them once it has loaded, so none waits for the slowest node."""

from starlette.responses import Response

from council_gateway.api.dashboard.visit import Visit, page
from council_node.features.overview.operations.rooms import MOST_UNREAD, RoomGlance, get_room_overview


@page("/sidebar")
async def sidebar(visit: Visit) -> Response:
    current, search = visit.query.get("room"), visit.query.get("q", "").strip()
    overview = await visit.call(get_room_overview, reader=visit.person, search=search, include=current)
    return await visit.render(
        "sidebar_rooms.html",
        overview=overview,
        projects=_by_project(overview.rooms),
        current=current,
        search=search,
        most_unread=MOST_UNREAD,
    )


def _by_project(rooms: list[RoomGlance]) -> dict[str, list[RoomGlance]]:
    """In an order that no post changes, so that nothing moves from under the pointer."""

    def place(room: RoomGlance) -> tuple[bool, str, bool, str]:
        return not room.project, room.project.casefold(), room.status == "resolved", room.id.casefold()

    projects: dict[str, list[RoomGlance]] = {}
    for room in sorted(rooms, key=place):
        projects.setdefault(room.project, []).append(room)
    return projects
