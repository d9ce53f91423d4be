"""What a notification says. A title is our own words only: services escape it less well than a body."""

import hashlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from council_gateway.render.text import count, inline, name, shortened, size
from council_node.features.needs.model import Need

# A summary shows so many items, and gives each at least so many bytes.
SHOWN, LEAST_BYTES = 5, 60
TEXT_BYTES = 2000


class _Words(NamedTuple):
    title: str
    line: str
    noun: str
    plural: str | None = None


# In the order in which a summary lists them.
_KINDS = {
    "question": _Words("A question for you", "{who} asks in {room}", "question"),
    "stopped": _Words("A room has stopped", "{room} has stopped", "stopped room"),
    "returned": _Words("A post came back", "A post to {room} was returned", "returned post"),
    "debate": _Words("A debate has ended", "In {room}", "ended debate"),
    "mention": _Words("You were mentioned", "{who} mentioned you in {room}", "mention"),
    "reply": _Words("A reply to you", "{who} replied to you in {room}", "reply", "replies"),
}


class Item(NamedTuple):
    """As much of a need as may leave the node."""

    id: str
    kind: str
    link: str
    room: str | None = None
    author: str | None = None
    text: str = ""

    @classmethod
    def of(cls, need: Need, base_url: str, *, show_private: bool) -> "Item":
        if need.private and not show_private:
            path = f"/m/{need.message_id}" if need.message_id else "/"  # Its own may name the room.
            return cls(need.id, need.kind, base_url + path)
        text = shortened(need.text, TEXT_BYTES)
        return cls(need.id, need.kind, base_url + need.path, need.room_id, need.who, text)

    def line(self) -> str:
        """One line, so that no text can pass for a link or for another item."""
        words = _KINDS[self.kind]
        if self.room is None:
            return f"{words.title}, in a private room."
        lead = words.line.format(who=name(self.author or "Someone"), room=name(self.room))
        return f"{lead}: {inline(self.text)}" if self.text else f"{lead}."


@dataclass(frozen=True)
class Notification:
    id: str
    kind: str
    title: str
    link: str
    items: Sequence[Item] = ()
    # What it says in place of items.
    note: str = ""

    def fields(self) -> dict[str, Any]:
        """For a program."""
        items = [item._asdict() for item in self.items]
        return {"id": self.id, "kind": self.kind, "link": self.link, "items": items}

    def body(self, most: int, as_text: Callable[[str], str]) -> str:
        """Users' text gives way, so that the link and the id fit in `most` bytes."""
        ending = [self.link, f"id: {self.id}"]
        room = most - size("\n".join(ending)) - 1
        if len(self.items) < 2:
            line = self.items[0].line() if self.items else self.note
            return "\n".join([shortened(as_text(line), max(room, LEAST_BYTES)), *ending])
        lines: list[str] = []
        share = room // SHOWN
        room -= len("And 1000 more.\n")
        for item in self.items[:SHOWN]:
            entry = (
                f"{shortened(as_text(item.line()), max(share - size(item.link), LEAST_BYTES))}\n{item.link}"
            )
            if (room := room - size(entry) - 1) < 0:
                break
            lines.append(entry)
        if lines and (more := len(self.items) - len(lines)):
            lines.append(f"And {more} more.")
        return "\n".join([*lines, *ending])


def notification_of(items: Sequence[Item], base_url: str) -> Notification:
    if len(items) == 1:
        return Notification(items[0].id, items[0].kind, _KINDS[items[0].kind].title, items[0].link, items)
    items = sorted(items, key=lambda item: list(_KINDS).index(item.kind))
    kinds = Counter(item.kind for item in items)
    counts = ", ".join(
        count(number, _KINDS[kind].noun, _KINDS[kind].plural) for kind, number in kinds.items()
    )
    digest = hashlib.sha256(" ".join(sorted(item.id for item in items)).encode()).hexdigest()[:16]
    return Notification(f"summary:{digest}", "summary", f"Needs you: {counts}", f"{base_url}/", items)
