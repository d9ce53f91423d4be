"""Whom a stored post calls on."""

from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

from council_node.core.keys.model import name_key
from council_node.core.people import ANY_PERSON
from council_node.core.transaction import Reading, json_items
from council_node.features.sessions.members import delivered_to
from council_node.features.sessions.rosters import Liveness
from council_node.rooms.hooks import AddressBook, kind_of
from council_node.rooms.messages.draft import Draft
from council_node.rooms.messages.mentions import EVERYONE
from council_node.rooms.table import require_room_by_uid

MOST_NAMES = 20


class Addressee(NamedTuple):
    # As the post writes it.
    name: str
    agent_key: str
    # The ids of the sessions that the post would wake. None stands for the agent's calls without a session.
    listeners: set[str | None]
    # The agent that gets it instead, if the name would be that of one of its sessions.
    passed_to: str | None = None


class Audience(NamedTuple):
    addressees: Sequence[Addressee] = ()
    # Those who are known in the room even before they post.
    members: Sequence[str] = ()
    public: bool = False
    silenced: bool = False


def audience_of(tx: Reading, message_id: str) -> Audience:
    """Each name once, and not the author's. Nobody, if the post is gone by the time that it is retried."""
    post = tx.row(
        f"""SELECT m.room_uid, m.author, m.session_id, m.mentions, m.silenced
            FROM messages m JOIN rooms r ON r.uid = m.room_uid WHERE m.id = ? AND {tx.sight.live_message()}""",
        (message_id,),
    )
    if post is None:
        return Audience()
    room = require_room_by_uid(tx, post["room_uid"])
    seats = kind_of(tx, room).members(tx, room)
    members = [*seats.values(), *ANY_PERSON]
    called = (seats.get(name_key(name), name) for name in json_items(post["mentions"]))
    names = {name_key(name): name for name in called}
    if names.pop(EVERYONE, None):
        members += [it for book in tx.hooks(AddressBook) for it in book.in_room(tx, room, Draft("", ""))]
    if post["session_id"] is None:
        names.pop(name_key(post["author"]), None)

    delivered, liveness = delivered_to(tx, message_id) if names else [], cache(partial(Liveness, tx))
    agents = cache(lambda: {it for book in tx.hooks(AddressBook) for it in book.agents(tx)})
    addressees = []
    for key, name in list(names.items())[:MOST_NAMES]:
        if "/" in key and (session := liveness(agent := agent_part(key)).named(key)):
            if session.id != post["session_id"]:
                addressees.append(Addressee(name, agent, {session.id}))
            continue
        # Mail that no session has yet goes to the first that looks.
        sessions = [it for it in delivered if name_key(it.agent) == key] or [
            it for it in liveness(key).live.values() if not it.headless and it.id != post["session_id"]
        ]
        is_passed = (
            "/" in key and not post["silenced"] and key not in agents() and agent_part(key) in agents()
        )
        listeners = {None, *(it.id for it in sessions)}
        addressees.append(Addressee(name, key, listeners, agent_part(name) if is_passed else None))
    return Audience(addressees, members, room.visibility == "public", bool(post["silenced"]))


def agent_part(name: str) -> str:
    """Of what may be a session's name."""
    return name.rpartition("/")[0] or name
