from council_gateway.render.document import Absence, Document, renders
from council_gateway.render.text import count, inline, name, quoted, when
from council_node.features.overview.operations.news import ClusterNews, get_news
from council_node.features.overview.operations.rooms import MOST_UNREAD, RoomOverview, get_room_overview
from council_node.rooms.messages.model import Excerpt


@renders(get_room_overview)
def _overview(result: RoomOverview) -> Document:
    lines = [
        f"- {name(room.id)} on {name(room.node)}: {room.status}, {room.visibility}, "
        f"{room.unread}{' or more' if room.unread == MOST_UNREAD else ''} unread"
        for room in result.rooms
    ]
    lead = f"{len(result.rooms)} of {count(result.total, 'room')}."
    return Document([lead if result.total else Absence(lead), *lines])


@renders(get_news)
def _news(result: ClusterNews) -> Document:
    rooms = [*result.stopped, *result.flagged]
    return Document(
        [
            "## Unread mentions",
            *(list(map(_excerpt, result.mentions)) or [Absence("None.")]),
            f"## Stopped ({result.stopped_total}) and flagged ({result.flagged_total}) rooms"
            if rooms
            else "## Stopped and flagged rooms",
            "" if rooms else Absence("None."),
            *(f"- {name(room.room_id)}: {inline(', '.join(room.flags))}" for room in rooms),
            "## Your undelivered posts" if result.returned else "",
            *map(_excerpt, result.returned),
            "## Latest messages",
            *map(_excerpt, result.latest),
        ]
    )


def _excerpt(message: Excerpt) -> str:
    heading = f"#{message.handle} {name(message.who)} in {name(message.room_id)}"
    return f"{heading}, {when(message.created_at)}\n{quoted(message.text)}"
