"""How each table of a room is merged, when a node returns with changes that the room's owner never had."""

from dataclasses import dataclass
from enum import Enum
from typing import Any

from council_node.core.transaction import Writing
from council_node.rooms.table import RoomRow

Row = dict[str, Any]


class Rule(Enum):
    # What either side added, changed or removed. Where both changed the same thing, the later owner's stands.
    UNION = "union"
    # Rows only move forward, and the one that is furthest stands.
    MAXIMUM = "maximum"
    # Made again from the rows that are merged.
    DERIVED = "derived again"
    # A change to one of its `parts` is reported to its author.
    OWNER_WINS = "the new owner wins"


class Refused(Exception):
    """A change cannot be merged. The message tells its author why."""


@dataclass(frozen=True)
class Merge:
    """A hook. Every table of a room has exactly one. Tables are merged in the order of their hooks.

    Most need only the fields. A table whose rows have rules of their own overrides some methods.
    """

    table: str
    rule: Rule
    # What a report calls one row. Without it no versions are kept, as for what is replayed with the posts.
    called: str = ""
    # Groups of columns that change together. The rows of a table that has none are only added and removed.
    parts: tuple[tuple[str, ...], ...] = ()
    # An SQL condition on `{row}`. Other rows are left out.
    when: str = "1"
    # Whether a row comes into being with its room or its message, and so is never added by a merge.
    comes_by_itself: bool = False
    # The column that names the row's message. If that was purged, the row is left out.
    message: str | None = None
    # The column that names the author of a change, if that is not the caller.
    author: str | None = None
    # For `MAXIMUM`: the column that holds a seq. It goes no further than the two sides have the same messages.
    seq: str | None = None

    @property
    def is_versioned(self) -> bool:
        return bool(self.called) and self.rule in (Rule.UNION, Rule.OWNER_WINS)

    def columns_of(self, part: str) -> tuple[str, ...]:
        return next((it for it in self.parts if it[0] == part), ())

    def rank(self, row: Row) -> int:
        """For `MAXIMUM`: how far a row has come."""
        return int(row[self.parts[0][0]]) if self.parts else 0

    def differs(self, part: str, theirs: Row, ours: Row) -> bool:
        """Whether there is anything to merge or to report."""
        return any(theirs[it] != ours[it] for it in self.columns_of(part))

    def prefers(self, part: str, one: Row, other: Row) -> bool:
        """Whether `one` stands though the other is the later owner's. A part goes by its first column."""
        return False

    def admit(self, tx: Writing, room: RoomRow, part: str, theirs: Row, ours: Row | None) -> Row | None:
        """The row as it is to be stored here, or None if it no longer means anything. May raise `Refused`."""
        return theirs

    def update(self, tx: Writing, room: RoomRow, ours: Row, changes: Row) -> bool:
        """Say whether this has stored the changes, which are otherwise set as they are."""
        return False

    def merged(self, tx: Writing, room: RoomRow, row: Row) -> None:
        """After a row was added, changed or removed."""
        tx.emit("room.updated", room.uid)

    def derive(self, tx: Writing, room: RoomRow) -> None:
        """For `DERIVED`, once all tables are merged, unless replaying the posts has done it."""

    def describe(self, part: str, lost: Row, standing: Row | None) -> str | None:
        """A change that does not stand, for its author. None if it is not worth a word."""
        values = ", ".join(f"{column} = {lost[column]!r}" for column in self.columns_of(part))
        return ": ".join(filter(None, [self.called.format_map(lost), values]))

    def reports_for(self, tx: Writing, room: RoomRow, table: str, lost: Row) -> bool:
        """Whether this table's report also tells of a lost row of another, which then needs none."""
        return False

    def author_of(self, part: str, lost: Row, writer: str) -> str:
        """Who is told of a change that does not stand. `writer` is whom its version names."""
        return writer
