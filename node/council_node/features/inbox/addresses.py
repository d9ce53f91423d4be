"""Whom a message is for: agents, single sessions such as `codex/auth-fix`, or all who are in its room."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from council_node.core.caller import Session
from council_node.core.keys.model import is_the_hubs, name_key
from council_node.core.keys.table import all_keys
from council_node.core.sessions import SEPARATOR
from council_node.core.transaction import Reading, json_items
from council_node.features.presence.table import all_authors
from council_node.features.sessions.members import joined_in, live_session
from council_node.features.sessions.rosters import Liveness, agents_with_sessions
from council_node.rooms.hooks import AddressBook
from council_node.rooms.messages.draft import Draft
from council_node.rooms.table import RoomRow

MOST_IN_ROOM = 1000


class Address(NamedTuple):
    # A name key.
    agent: str
    reason: Literal["mention", "reply"]
    # The one session that is meant, if it can be reached.
    session: Session | None = None
    # Whether it says `@agent`. If not, and it has no session, the agent stands in for the one that was meant.
    names_agent: bool = False


class KnownNames(AddressBook):
    def agents(self, tx: Reading) -> set[str]:
        return known_agents(tx)

    def in_room(self, tx: Reading, room: RoomRow, draft: Draft) -> list[str]:
        """The author's own sessions are named one by one, so that none outside the room is called on."""
        names = tx.column(
            f"""SELECT value FROM room_tallies WHERE room_uid = ?1 AND facet = 'author'
                UNION ALL SELECT DISTINCT holder FROM claims WHERE room_uid = ?1
                UNION ALL SELECT DISTINCT agent FROM room_sessions WHERE room_uid = ?1 AND joined
                UNION ALL SELECT agent FROM followers WHERE room_uid = ?1 AND NOT instr(agent, ?2)
                UNION ALL SELECT agent FROM read_cursors WHERE room_uid = ?1 AND NOT instr(agent, ?2)
                LIMIT {MOST_IN_ROOM}""",
            (room.uid, SEPARATOR),
        )
        author = name_key(draft.author)
        siblings = (it.name for it in joined_in(tx, room.uid, author) if it.id != draft.session_id)
        return [*(name for name in names if name_key(name) != author and not is_the_hubs(name)), *siblings]


def known_agents(tx: Reading) -> set[str]:
    """The name keys of those that hold a key, have had a session, or have posted on this node."""
    names = (*(key.name for key in all_keys(tx)), *agents_with_sessions(tx), *all_authors(tx))
    return set(map(name_key, names))


def addresses_of(tx: Reading, room: RoomRow, draft: Draft) -> list[Address]:
    """A reply comes first. An edit is addressed only to the names that it adds."""
    names = dict.fromkeys(map(name_key, draft.mentions))
    if names and draft.revises:
        for name in json_items(tx.value("SELECT mentions FROM messages WHERE key = ?", (draft.revises.key,))):
            names.pop(name_key(name), None)
    known = known_agents(tx) if any("/" in name for name in names) else set()
    found = [*_replied_to(tx, room, draft), *(it for name in names for it in _named(tx, name, known))]
    return [
        it if it.session is None or may_reach(tx, room, it.session) else it._replace(session=None)
        for it in found
        if not _is_own(it, draft)
    ]


def may_reach(tx: Reading, room: RoomRow, session: Session) -> bool:
    """No key sees a private room through another node."""
    return room.visibility == "public" or session.node == tx.node.id


def _replied_to(tx: Reading, room: RoomRow, draft: Draft) -> Iterator[Address]:
    if draft.replied_author and not draft.revises:
        agent, id = name_key(draft.replied_author), draft.replied_session_id
        if (agent, id) != (name_key(draft.author), draft.session_id):
            yield Address(agent, "reply", live_session(tx, room.uid, agent, id) if id else None)


def _named(tx: Reading, name: str, known: set[str]) -> Iterator[Address]:
    """An agent's own name may hold a slash, and no session takes its mail from it."""
    agent = name.rpartition("/")[0]
    session = Liveness(tx, agent).named(name) if agent in known else None
    is_agent = name in known or agent not in known
    if is_agent:
        yield Address(name, "mention", names_agent=True)
    if session or not is_agent:
        yield Address(agent, "mention", session)


def _is_own(address: Address, draft: Draft) -> bool:
    if address.session:
        return address.session.id == draft.session_id
    return address.names_agent and draft.session is None and address.agent == name_key(draft.author)
