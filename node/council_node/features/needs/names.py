"""Which names are one person's, and whom `@human` stands for."""

from council_node.base.model import Model
from council_node.core.keys.model import is_the_hubs, name_key
from council_node.core.keys.table import KEYS
from council_node.core.people import ANY_PERSON, NODE_PEOPLE, node_person, people
from council_node.core.records.table import field
from council_node.core.transaction import Reading, Where, Writing
from council_node.rooms.hooks import AddressBook
from council_node.rooms.table import RoomRow


class PeopleByName(AddressBook):
    def long_names(self, tx: Reading) -> list[str]:
        spaced, system = Where(f"instr({field('name')}, ' ')"), tx.as_system()
        holders = (key.name for key in KEYS.select(system, spaced) if key.names_a_person)
        return [*(it.name for it in NODE_PEOPLE.select(system, spaced)), *holders]


def names_of(tx: Reading, person: str) -> list[str]:
    """As name keys. An operator who chooses a name in a browser keeps their own, and `human` is any of them."""
    name, caller = name_key(person), tx.caller
    if caller.is_agent:
        return [name]
    is_operator = caller.role == "operator" and name == name_key(caller.person or "")
    names = [name]
    if is_operator or name in ANY_PERSON or name in _node_people(tx):
        names += ANY_PERSON
        known, holder = people(tx), name_key(caller.name or "")
        if not caller.via_peer and name not in known:
            if is_operator and holder in known:
                names.append(holder)
            elif own := node_person(tx):
                names.append(name_key(own))
    return list(dict.fromkeys(names))


def note_person(tx: Writing, room: RoomRow, person: str) -> None:
    if not is_the_hubs(person):
        tx.execute("INSERT OR IGNORE INTO room_people VALUES (?, ?)", (room.uid, name_key(person)))


class Posters(Model):
    """Who has posted in a room, as name keys."""

    authors: list[str] = []
    # Those that were people when they did.
    people: list[str] = []


def posters_in(tx: Reading, room: RoomRow) -> Posters:
    authors = tx.column("SELECT value FROM room_tallies WHERE room_uid = ? AND facet = 'author'", (room.uid,))
    return Posters(
        authors=[name_key(it) for it in authors],
        people=tx.column("SELECT person FROM room_people WHERE room_uid = ?", (room.uid,)),
    )


def people_among(tx: Reading, posters: Posters, *, private: bool) -> set[str]:
    """Whom `@human` stands for in their room. With none, the people of the nodes that can see it."""
    found = people(tx).keys() & posters.authors | set(posters.people)
    if found:
        return found
    if private and (own := node_person(tx)):
        return {name_key(own)}
    return _node_people(tx) or {ANY_PERSON[0]}


def _node_people(tx: Reading) -> set[str]:
    return {name_key(it.name) for it in NODE_PEOPLE.select(tx.as_system())}
