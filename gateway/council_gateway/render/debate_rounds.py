"""Sorting a debate's messages into its rounds, for its page and its record."""

from dataclasses import dataclass, field

from council_node.core.caller import SYSTEM
from council_node.features.debates.model import DebateStatus, Round, Statement
from council_node.rooms.messages.operations.scroll import RoomEntry


@dataclass
class RoundView:
    """One round, and the comments made between the synthesis before it and its own."""

    round: Round
    comments: list[RoomEntry] = field(default_factory=list)
    # Answers and comments together, as they were posted.
    thread: list[Statement | RoomEntry] = field(default_factory=list)


def arrange(debate: DebateStatus, entries: list[RoomEntry]) -> tuple[list[RoundView], list[RoomEntry]]:
    """The rounds, and the comments that came after the last synthesis. `entries` may lack the oldest."""
    views = [RoundView(held) for held in debate.rounds]
    view_of = {
        said.message_id: view
        for view in views
        for said in (*view.round.answers, view.round.synthesis)
        if said
    }
    places = {known: entry.place for entry in entries for known in (entry.lineage, entry.message.id)}
    follow_ups = {held.follow_up.message_id for held in debate.rounds if held.follow_up}
    afterwards: list[RoomEntry] = []
    comments = views[-1].comments if views and not views[-1].round.synthesis else afterwards
    for entry in reversed(entries):
        if view := view_of.get(entry.lineage) or view_of.get(entry.message.id):
            comments = view.comments
        elif _is_comment(entry) and entry.message.id not in follow_ups:
            comments.insert(0, entry)
    for view in views:
        view.thread = sorted(
            [*view.round.answers, *view.comments],
            key=lambda said: said.place if isinstance(said, RoomEntry) else places.get(said.message_id, 0),
        )
    return views, afterwards


def _is_comment(entry: RoomEntry) -> bool:
    """The debate's own notices only repeat what the page shows."""
    return entry.first_author != SYSTEM.name and not entry.message.retracted
