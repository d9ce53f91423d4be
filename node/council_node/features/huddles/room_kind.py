"""How a huddle's room differs from a plain one."""

from dataclasses import replace

from council_node.base import clock
from council_node.core.keys.model import name_key
from council_node.core.keys.table import all_keys, grant_room
from council_node.core.transaction import Reading, Writing
from council_node.features.huddles.seating import end_seat_keys
from council_node.features.huddles.speaking import ORCHESTRATOR, addressees, admit
from council_node.features.huddles.table import huddle_in
from council_node.rooms.hooks import RoomKind
from council_node.rooms.messages.draft import Draft
from council_node.rooms.table import RoomRow


class HuddleRoom(RoomKind):
    name = "huddle"

    def admit_post(self, tx: Writing, room: RoomRow, draft: Draft) -> Draft | None:
        if not (huddle := huddle_in(tx, room)):
            return None
        proven = draft.relayed or admit(tx, huddle, draft.author)
        mentions = addressees(huddle, draft.author, draft.content, draft.mentions)
        return replace(draft, vouched=draft.vouched or proven, mentions=mentions)

    def addressees(self, tx: Reading, room: RoomRow, draft: Draft) -> list[str] | None:
        huddle = huddle_in(tx, room)
        return addressees(huddle, draft.author, draft.content, draft.mentions) if huddle else None

    def check_move(self, tx: Writing, room: RoomRow) -> None:
        """A closed huddle neither gains messages nor gives them up."""
        if huddle := huddle_in(tx, room):
            huddle.require_open(tx.now)

    def on_private(self, tx: Writing, room: RoomRow) -> None:
        """The seats keep their access."""
        if huddle := huddle_in(tx, room):
            labels, now = set(map(huddle.label_of, huddle.seats)), clock.to_datetime(tx.now)
            for key in all_keys(tx):
                if key.label in labels and key.is_live(now):
                    grant_room(tx, key, room.uid)

    def on_delete(self, tx: Writing, room: RoomRow) -> None:
        end_seat_keys(tx, room)

    def members(self, tx: Reading, room: RoomRow) -> dict[str, str]:
        if not (huddle := huddle_in(tx, room)):
            return {}
        seats = {name_key(seat.id): seat.author for seat in (huddle.orchestrator, *huddle.seats)}
        return seats | {
            name_key(it): huddle.orchestrator.author for it in (ORCHESTRATOR, huddle.opened_by) if it
        }
