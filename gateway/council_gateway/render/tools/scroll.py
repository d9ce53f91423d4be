from council_gateway.render.document import Absence, Block, Document, renders
from council_gateway.render.parts import Style, message_block, room_title
from council_node.rooms.messages.operations.scroll import RoomScroll, ScrollRoom, scroll_room


@renders(scroll_room)
def _scrolled(scroll: RoomScroll, args: ScrollRoom) -> Document:
    blocks: list[Block | str] = [message_block(entry.message, Style()) for entry in scroll.entries]
    footer: dict[str, int] = {}
    if scroll.entries and scroll.earlier:
        footer["before"] = scroll.entries[0].place
    if scroll.entries and scroll.later:
        footer["after"] = scroll.entries[-1].place
    return Document([room_title(scroll.room, node=False), *(blocks or [Absence("No messages.")])], footer)
