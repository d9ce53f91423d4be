"""How a feature adds to the briefing."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from council_node.core.caller import Session
from council_node.core.transaction import Reading, Where
from council_node.features.brief.model import BriefEntry, Order, Part
from council_node.rooms.table import RoomRow

_END_OF_TIME = 2**62


class Asked(NamedTuple):
    """What a source is asked for, on one node."""

    room: RoomRow | None
    project: str | None
    # Empty if the call names nobody.
    agent: str
    session: Session | None
    # When the reader was last here, or 0.
    since: int
    # Entries up to this one have been shown, so a source can start its query there.
    start: Order | None

    @property
    def until(self) -> int:
        """`start` as a time, for a source whose order begins with a negated time."""
        return -self.start.major if self.start else _END_OF_TIME

    def rooms(self, tx: Reading) -> Where:
        """The condition on `rooms r` for those that are in scope and that the caller may see."""
        where = Where(tx.sight.room())
        where.given("r.uid = ?", self.room and self.room.uid)
        where.given("r.project = ?", self.project)
        return where


Found = tuple[Order, BriefEntry]


@dataclass(frozen=True)
class Source:
    """A hook. `find` yields entries in order and reads only as they are taken. It may run on a mirror."""

    part: Part
    find: Callable[[Reading, Asked], Iterable[Found]]
    # A part lists its groups one after another, and merges the sources of each.
    # Two entries with one order are about the same thing, and that of the later feature is shown.
    group: int = 0
    # Whether it has nothing for a call that names no agent.
    personal: bool = False
