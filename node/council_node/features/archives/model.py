from datetime import datetime

from council_node.base.model import Model, PagedResult
from council_node.rooms.messages.model import Message, Window
from council_node.rooms.model import Room, Visibility


class ArchiveEntry(Model):
    room_id: str
    uid: str
    node: str
    visibility: Visibility
    archived_at: datetime
    # Of its text.
    size_bytes: int


class ArchiveReading(Window, PagedResult):
    """Either a room and its messages or, if it was imported, a text."""

    archive: ArchiveEntry
    room: Room | None = None
    # The last decision and the last action, cut short.
    outcome: list[Message] = []
    # Left out of `messages`.
    pinned: Message | None = None
    text: str | None = None
