"""Whom a stored post calls on."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from council_node.core.keys.model import name_key
from council_node.core.transaction import Reading
from council_node.features.huddles.speaking import ORCHESTRATOR
from council_node.features.huddles.table import huddle_in
from council_node.rooms.table import require_room_by_uid


class Audience(NamedTuple):
    names: Sequence[str] = ()
    # A huddle's members, who are known there even before they speak.
    seated: Sequence[str] = ()
    public: bool = False
    silenced: bool = False


def audience_of(tx: Reading, message_id: str) -> Audience:
    """Each agent once, and not the author. Nobody, if the post is gone by the time that it is retried."""
    post = tx.row(
        f"""SELECT m.room_uid, m.author, m.mentions, m.silenced
            FROM messages m JOIN rooms r ON r.uid = m.room_uid WHERE m.id = ? AND {tx.sight.live_message()}""",
        (message_id,),
    )
    if post is None:
        return Audience()
    room = require_room_by_uid(tx, post["room_uid"])
    seats: dict[str, str] = {}
    if huddle := huddle_in(tx, room):
        seats = {name_key(seat.id): seat.author for seat in (huddle.orchestrator, *huddle.seats)}
        seats |= {name_key(it): huddle.orchestrator.author for it in (ORCHESTRATOR, huddle.opened_by) if it}
    called = (seats.get(name_key(name), name) for name in json.loads(post["mentions"]))
    names = {name_key(name): name for name in called}
    names.pop(name_key(post["author"]), None)
    return Audience([*names.values()], [*seats.values()], room.visibility == "public", bool(post["silenced"]))
