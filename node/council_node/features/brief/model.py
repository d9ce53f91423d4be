from datetime import datetime
from typing import Literal, NamedTuple, Self, get_args

from council_node.base.model import Model, Result
from council_node.core.batches import bad_page
from council_node.rooms.messages.model import clip

# In the order of a reply.
Part = Literal["decisions", "mine", "ready", "questions", "mail", "changes"]
PARTS: tuple[Part, ...] = get_args(Part)

TEXT_LENGTH = 200
# How much of a stored text is read to get that.
OPENING = 600


class BriefEntry(Model):
    # Such as decision, task, claim, mention or room.
    kind: str
    # In the short form that other tools take.
    id: str | None = None
    room_id: str
    who: str | None = None
    at: datetime | None = None
    # When a claim or a turn ends.
    due: datetime | None = None
    # A few words of the hub's on its state.
    state: str = ""
    # The beginning of what a user wrote.
    text: str = ""
    # What to do about entries of this kind, in a sentence that holds no user's text.
    advice: str = ""
    # The `page` that lists what follows it in its part.
    next_page: str = ""


class Briefing(Result):
    # The agent or session that it is for, if the call named one.
    reader: str | None = None
    # What `changes` counts from. None if the agent has not been here before.
    since: datetime | None = None
    decisions: list[BriefEntry] = []
    # The reader's tasks and claims.
    mine: list[BriefEntry] = []
    ready: list[BriefEntry] = []
    questions: list[BriefEntry] = []
    mail: list[BriefEntry] = []
    changes: list[BriefEntry] = []
    # For each part that has more, the `page` that lists it.
    more: dict[str, str] = {}


class Order(NamedTuple):
    """Where an entry comes in its source. The least is first."""

    major: int
    minor: int = 0
    key: str = ""


class Page(NamedTuple):
    """A part, and the place in it after which to go on."""

    part: Part
    group: int = -1
    order: Order = Order(0)

    @classmethod
    def parse(cls, text: str) -> Self:
        name, *place = text.split(".", 4)
        try:
            part = PARTS[PARTS.index(name)]
            if not place:
                return cls(part)
            *numbers, key = place
            group, major, minor = map(int, numbers)
        except ValueError:
            raise bad_page() from None
        if max(abs(major), abs(minor)) >= 2**62:
            raise bad_page()
        return cls(part, group, Order(major, minor, key))

    def __str__(self) -> str:
        return ".".join(map(str, (self.part, self.group, *self.order)))


def opening(text: str) -> str:
    """As much of a text as an entry holds, on one line."""
    line = " ".join(text[:OPENING].split())
    return clip(line, TEXT_LENGTH) if len(line) > TEXT_LENGTH or len(text) < OPENING else f"{line}..."
