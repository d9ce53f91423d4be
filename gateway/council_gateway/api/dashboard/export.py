"""A whole room as one Markdown file, written as it is read. A debate gives its record instead."""

import re
from collections.abc import AsyncIterator, Iterable
from dataclasses import replace
from urllib.parse import quote

from starlette.responses import Response, StreamingResponse

from council_gateway.api.dashboard.visit import Visit
from council_gateway.render.debate_record import debate_record
from council_gateway.render.document import Block
from council_gateway.render.parts import Style, message_text, room_blocks
from council_gateway.render.text import inline
from council_node.app import catalog
from council_node.base.errors import HubError
from council_node.core.batches import PAGE_ITEMS
from council_node.rooms.messages.operations.scroll import RoomScroll, scroll_room

NAME_LENGTH = 60


async def export(visit: Visit, room_id: str) -> Response:
    start = await visit.call(scroll_room, room_id=room_id, after=0, limit=PAGE_ITEMS)
    headers = {"Content-Disposition": _attachment(start.room.id)}
    if start.room.kind == "debate" and "debate_status" in catalog().tools and "thread" not in visit.query:
        return Response(
            await debate_record(visit.call, start.room.id), media_type="text/markdown", headers=headers
        )
    return StreamingResponse(_document(visit, start), media_type="text/markdown", headers=headers)


async def _document(visit: Visit, scroll: RoomScroll) -> AsyncIterator[str]:
    room, style = scroll.room, Style(link_commits=True)
    if visit.caller.role == "anonymous":
        # Nothing that names another part of the hub.
        room = room.model_copy(update={"project": "", "related_rooms": []})
        style = replace(style, show=style.show - {"ids"})
    pin = ["## Pinned", message_text(scroll.pinned, style)] if scroll.pinned else []
    yield _paragraphs([*room_blocks(room, node=False), *pin, "## Messages"])
    told = 0
    while True:
        # The owner may go away in the middle.
        yield _paragraphs(f"**Cluster Warning:** {inline(warning)}" for warning in visit.warnings[told:])
        told = len(visit.warnings)
        yield _paragraphs(message_text(entry.message, style) for entry in scroll.entries)
        if not scroll.later:
            return
        try:
            last = scroll.entries[-1].place
            scroll = await visit.call(scroll_room, room_id=room.id, after=last, limit=PAGE_ITEMS)
        except HubError as error:
            yield f"**This export is incomplete.** {inline(error.message)}\n"
            return


def _paragraphs(blocks: Iterable[Block | str]) -> str:
    return "".join(f"{block if isinstance(block, str) else block.text}\n\n" for block in blocks if block)


def _attachment(room_id: str) -> str:
    def file_name(flags: int) -> str:
        return (re.sub(r"\W+", "-", room_id, flags=flags)[:NAME_LENGTH].strip("-") or "room") + ".md"

    return f"attachment; filename=\"{file_name(re.ASCII)}\"; filename*=UTF-8''{quote(file_name(re.UNICODE))}"
