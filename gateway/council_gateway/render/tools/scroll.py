from dataclasses import replace

from council_gateway.render.document import Absence, Block, Document, renders
from council_gateway.render.parts import Style, message_block, room_title
from council_node.rooms.messages.operations.scroll import RoomScroll, ScrollRoom, scroll_room


@renders(scroll_room)
def _scrolled(scroll: RoomScroll, args: ScrollRoom) -> Document:
    blocks: list[Block | str] = []
    for entry in scroll.entries:
        # If the reply is cut, `after` must be the last place shown.
        more = scroll.later or entry is not scroll.entries[-1]
        block = message_block(entry.message, Style(fold=True))
        blocks.append(replace(block, facts={"after": entry.place if more else None}))
    footer = {"before": scroll.entries[0].place} if scroll.entries and scroll.earlier else {}
    start = "From the first message:" if args.after == 0 and blocks else ""
    return Document(
        [room_title(scroll.room, node=False), start, *(blocks or [Absence("No messages.")])], footer
    )
