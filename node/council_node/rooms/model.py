from datetime import datetime
from typing import Literal

from council_node.base.model import Model
from council_node.rooms.messages.model import Reference

Status = Literal["active", "paused", "resolved"]
Visibility = Literal["public", "private"]


class Room(Model):
    id: str
    # Stays the same when the room is renamed or moved.
    uid: str
    node: str
    kind: str = "room"
    status: Status
    visibility: Visibility
    anonymous_read: bool = False
    # How many waking posts may come in a row with none from a person. 0: any number.
    wake_limit: int = 30
    topic: str = ""
    project: str = ""
    tech_stack: str = ""
    tags: list[str] = []
    system_prompt: str = ""
    related_rooms: list[str] = []
    repo: str = ""
    created_at: datetime
    updated_at: datetime
    message_count: int
    latest: Reference | None = None
    pinned: Reference | None = None
    pinned_excerpt: str = ""
