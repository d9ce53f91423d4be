from datetime import datetime

from council_node.base import clock
from council_node.base.model import LocalResult, Model, PagedResult

DEFAULT_AGENT = "default"


class RoomActivity(Model):
    room_id: str
    uid: str
    node: str
    new_messages: int
    active_at: datetime
    # Of the room's last message that is not retracted.
    latest_message_id: str
    latest_author: str
    latest_session: str | None = None
    latest_excerpt: str
    tags: list[str] = []
    decision_count: int
    synthesis_count: int

    @property
    def place(self) -> tuple[int, str]:
        """A digest lists the highest first."""
        return clock.to_stored(self.active_at), self.uid


class DigestSummary(Model):
    """Counts of rooms, over every page and with the hidden ones."""

    total: int = 0
    with_unread: int = 0
    stale: int = 0
    needs_synthesis: int = 0
    stale_pin: int = 0
    stale_plan: int = 0
    unpinned_synthesis: int = 0
    incoherent: int = 0
    hidden_stale: int = 0


class Digest(LocalResult, PagedResult):
    summary: DigestSummary
    # The most recently active first.
    rooms: list[RoomActivity]
    # What to try, if a project filter matched nothing.
    hint: str | None = None
