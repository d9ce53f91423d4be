"""A debate as a reader follows it: its rounds, with what people said during each."""

from dataclasses import dataclass, field
from typing import Any

from starlette.responses import Response

from council_gateway.api.dashboard.visit import Visit
from council_node.core.batches import PAGE_ITEMS
from council_node.core.caller import SYSTEM
from council_node.features.debates.model import DebateStatus, Round, Statement
from council_node.features.debates.operations.status import debate_status
from council_node.rooms.messages.operations.scroll import RoomEntry, scroll_room


@dataclass
class Sitting:
    """One round, and the comments made between the synthesis before it and its own."""

    round: Round
    comments: list[RoomEntry] = field(default_factory=list)
    # Answers and comments together, as they were posted.
    thread: list[Statement | RoomEntry] = field(default_factory=list)


async def show_debate(visit: Visit, room_id: str, **values: Any) -> Response:
    # Messages first: a statement posted between the two calls must not pass for a comment.
    scroll = await visit.call(scroll_room, room_id=room_id, limit=PAGE_ITEMS)
    debate = await visit.call(debate_status, room_id=room_id)
    sittings, afterwards = arrange(debate, scroll.entries)
    return await visit.render(
        "debate/page.html",
        debate=debate,
        room=scroll.room,
        scroll=scroll,
        sittings=sittings,
        afterwards=afterwards,
        stances={seat.name: seat.stance for seat in debate.participants},
        **values,
    )


def arrange(debate: DebateStatus, entries: list[RoomEntry]) -> tuple[list[Sitting], list[RoomEntry]]:
    """The rounds, and the comments that came after the last synthesis. `entries` may lack the oldest."""
    sittings = [Sitting(held) for held in debate.rounds]
    sitting_of = {
        said.message_id: sitting
        for sitting in sittings
        for said in (*sitting.round.answers, sitting.round.synthesis)
        if said
    }
    places = {known: entry.place for entry in entries for known in (entry.lineage, entry.message.id)}
    afterwards: list[RoomEntry] = []
    comments = sittings[-1].comments if sittings and not sittings[-1].round.synthesis else afterwards
    for entry in reversed(entries):
        if sitting := sitting_of.get(entry.lineage) or sitting_of.get(entry.message.id):
            comments = sitting.comments
        elif _is_comment(entry):
            comments.insert(0, entry)
    for sitting in sittings:
        sitting.thread = sorted(
            [*sitting.round.answers, *sitting.comments],
            key=lambda said: said.place if isinstance(said, RoomEntry) else places.get(said.message_id, 0),
        )
    return sittings, afterwards


def _is_comment(entry: RoomEntry) -> bool:
    """The debate's own notices only repeat what the page shows."""
    return entry.first_author != SYSTEM.name and not entry.message.retracted
