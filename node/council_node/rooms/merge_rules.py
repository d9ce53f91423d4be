"""How each table of a room is merged, when a node returns with changes that the room's owner never had."""

from dataclasses import dataclass
from enum import Enum


class Rule(Enum):
    # What either side added, changed or removed. Where both changed the same thing, the later owner's stands.
    UNION = "union"
    # Rows only move forward, and the one that is furthest stands.
    MAXIMUM = "maximum"
    # Made again from the rows that are merged.
    DERIVED = "derived again"
    OWNER_WINS = "the new owner wins"


@dataclass(frozen=True)
class Merge:
    """A hook. Every table of a room has exactly one."""

    table: str
    rule: Rule
