"""Whom a stored post calls on."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from council_node.core.keys.model import name_key
from council_node.core.transaction import Reading
from council_node.rooms.hooks import kind_of
from council_node.rooms.messages.mentions import EVERYONE
from council_node.rooms.table import require_room_by_uid


class Audience(NamedTuple):
    names: Sequence[str] = ()
    # Those who are known in the room even before they post.
    members: Sequence[str] = ()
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
    members = kind_of(tx, room).members(tx, room)
    called = (members.get(name_key(name), name) for name in json.loads(post["mentions"]))
    names = {name_key(name): name for name in called}
    names.pop(name_key(post["author"]), None)
    names.pop(EVERYONE, None)
    return Audience(
        [*names.values()], [*members.values()], room.visibility == "public", bool(post["silenced"])
    )
