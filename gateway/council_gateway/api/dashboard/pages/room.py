"""A room, its export, and the permalinks and histories of its messages."""

from typing import Any, get_args
from urllib.parse import unquote, urlencode

from starlette.responses import RedirectResponse, Response

from council_gateway.api.dashboard.debate import show_debate
from council_gateway.api.dashboard.export import export
from council_gateway.api.dashboard.templating import room_url
from council_gateway.api.dashboard.visit import Visit, page
from council_node.app import catalog
from council_node.base.errors import NotFound
from council_node.core.caller import needs_key
from council_node.features.questions.model import QUESTION, Question
from council_node.features.questions.operations.listing import list_questions
from council_node.rooms.messages.model import MessageType
from council_node.rooms.messages.operations.fetch import get_messages
from council_node.rooms.messages.operations.scroll import LAST_PLACE, RoomScroll, scroll_room
from council_node.rooms.model import Status

FILTERS = ("message_type", "author", "since", "until")
POSITIONS = ("before", "after", "around")
# Any of these asks for a debate's messages, instead of its rounds.
THREAD_PARAMETERS = {"thread", "update", "pending_offset", *FILTERS, *POSITIONS}
EXPORT = "/export"
NEWEST = {"before": str(LAST_PLACE)}


@page("/rooms/{room:path}", anonymous=True)
async def room(visit: Visit) -> Response:
    # Only the path as it was sent tells a slash in an id from the one before "export".
    path = visit.request.scope["raw_path"].decode(errors="replace").removeprefix("/rooms/")
    room_id = unquote(path.removesuffix(EXPORT))
    if room_id == "-":
        room_id = visit.query.get("id", room_id)
    if path.endswith(EXPORT):
        return await export(visit, room_id)

    filters = visit.given(FILTERS)
    changed = visit.query.getlist("changed")
    position = NEWEST if "newest" in visit.query else visit.given(POSITIONS)
    pending = visit.given(["pending_offset"])
    reader = visit.person if visit.may("write") and not filters else None
    scroll = await visit.call(
        scroll_room, room_id=room_id, message_ids=changed, reader=reader, **filters, **position, **pending
    )
    has_rounds = scroll.room.kind == "debate" and "debate_status" in catalog().tools
    view = {"thread": 1} if has_rounds else {}
    shared: dict[str, Any] = {
        "whole_thread": _room_link(scroll.room.id, **view),
        "pending_link": lambda offset: _room_link(scroll.room.id, **view, newest=1, pending_offset=offset),
        "types": get_args(MessageType),
        "has_rounds": has_rounds,
    }
    if view and THREAD_PARAMETERS.isdisjoint(visit.query):
        return await show_debate(visit, scroll.room.id, **shared)
    return await visit.render(
        "room/update.html" if "update" in visit.query else "room/page.html",
        scroll=scroll,
        room=scroll.room,
        questions=await _questions_in(visit, scroll),
        filters=filters,
        link=lambda **position: _room_link(scroll.room.id, **view, **filters, **pending, **position),
        statuses=get_args(Status),
        **shared,
    )


@page("/m/{message:path}", anonymous=True)
async def permalink(visit: Visit) -> Response:
    history = "history" in visit.query
    reference = visit.request.path_params["message"]
    found = await visit.call(
        get_messages, message_ids=[reference], history=history, page=visit.query.get("page")
    )
    if not found.messages:
        if visit.caller.role == "anonymous":
            raise needs_key("This page")
        raise NotFound(found.failures[0].message if found.failures else "There are no more revisions.")
    message = found.messages[-1]
    if history:
        return await visit.render("room/history.html", revisions=found, message=message)
    return RedirectResponse(f"{_room_link(message.room_id, around=message.id)}#linked", 303)


async def _questions_in(visit: Visit, scroll: RoomScroll) -> dict[str, Question]:
    """By id. One that cannot be read is shown as the message that it also is."""
    ids = [entry.lineage for entry in scroll.entries if entry.message.message_type == QUESTION]
    if not ids or "list_questions" not in catalog().tools:
        return {}
    found = await visit.attempt(list_questions, room_id=scroll.room.id, ids=ids, limit=len(ids))
    return {question.id: question for question in found.questions} if found else {}


def _room_link(room_id: str, **query: object) -> str:
    url = room_url(room_id)
    return f"{url}{'&' if '?' in url else '?'}{urlencode(query)}" if query else url
