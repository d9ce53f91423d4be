"""The linter's flags. Each is an ordinary room tag."""

from council_node.core.caller import SYSTEM
from council_node.core.transaction import Writing
from council_node.rooms.hooks import MessageObserver, NewMessage
from council_node.rooms.table import RoomRow, drop_tags

ADVICE = {
    "needs-synthesis": "Much has been said here and nothing sums it up. Post a synthesis and pin it.",
    "stale": "Nothing has been posted for a week. Post an update, or resolve the room.",
    "stale-pin": "The room has moved on since its pin. Pin a current synthesis.",
    "stale-plan": "No action follows the newest plan. Post an action, or say why the plan was dropped.",
    "unpinned-synthesis": "There is a synthesis but no pin. Pin it, so that newcomers read it first.",
    "incoherent": "Messages contradict or duplicate each other. Post a synthesis, or supersede one of them.",
}
FLAGS = tuple(ADVICE)


class FlagClearer(MessageObserver):
    """A flag goes as soon as someone does what it asks."""

    def posted(self, tx: Writing, room: RoomRow, message: NewMessage) -> None:
        if not message.room_tags:
            return
        draft, cleared = message.draft, set()
        if draft.author != SYSTEM.name:
            cleared.add("stale")
        if draft.message_type == "action":
            cleared.add("stale-plan")
        if draft.message_type == "synthesis":
            cleared |= {"needs-synthesis", "incoherent"}
        if draft.supersedes:
            cleared.add("incoherent")
        drop_tags(tx, room, cleared)

    def pinned(self, tx: Writing, room: RoomRow) -> None:
        drop_tags(tx, room, {"stale-pin", "unpinned-synthesis"})
