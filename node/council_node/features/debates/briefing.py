"""The turns that wait for the reader, for its briefing."""

from collections.abc import Iterator

from council_node.base import clock
from council_node.core.keys.model import name_key
from council_node.core.transaction import Reading
from council_node.features.brief.model import BriefEntry, Order, opening
from council_node.features.brief.sources import Asked, Found, Source
from council_node.features.debates.table import load_debates


def open_turns(tx: Reading, asked: Asked) -> Iterator[Found]:
    """The most urgent first."""
    where = asked.rooms(tx)
    where.add("d.room_uid IN (SELECT room_uid FROM debate_seats WHERE agent = ?)", name_key(asked.agent))
    where.add("d.due_at IS NOT NULL")
    for debate in load_debates(tx, where):
        progress = debate.progress
        if progress.accepts(progress.stage, debate.seat_of(asked.agent), clock.now()):
            entry = BriefEntry(
                kind="turn",
                room_id=debate.room.id,
                due=debate.deadline,
                state="your turn in this debate",
                text=opening(debate.question),
                advice="Take a turn with next_turn.",
            )
            yield Order(progress.due_at or 0, key=debate.room.uid[:8]), entry


BRIEF_SOURCES = [Source("questions", open_turns, personal=True)]
