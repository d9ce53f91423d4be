"""Adding to a draft's mentions those in its text, and the names that `@all` stands for."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache

from council_node.core.caller import SYSTEM
from council_node.core.keys.model import name_key
from council_node.core.transaction import Reading
from council_node.rooms.hooks import AddressBook
from council_node.rooms.messages.draft import Draft
from council_node.rooms.messages.mentions import EVERYONE, is_plain, mentioned
from council_node.rooms.table import RoomRow


def with_mentions(tx: Reading, room: RoomRow, draft: Draft) -> Draft:
    if draft.author == SYSTEM.name or not (draft.mentions or "@" in draft.content):
        return draft
    # An edit keeps its mentions, so those who were in the room are among them.
    was_for_all = draft.revises and _is_for_all(draft)
    if "@" in draft.content:
        draft = _adding(draft, _in_text(tx, room, draft.content))
    if _is_for_all(draft) and not was_for_all:
        draft = _adding(draft, [it for book in tx.hooks(AddressBook) for it in book.in_room(tx, room, draft)])
    return draft


def kept_by_edit(mentions: list[str], old: str, new: str) -> list[str]:
    """Without those that the old text called on and the new one does not."""

    def called(text: str) -> set[str]:
        return set(map(name_key, mentioned(text, mentions, strangers=True, is_agent=lambda name: True)))

    before, after = called(old), called(new)
    if EVERYONE in before - after:
        return [name for name in mentions if name_key(name) in after]
    return [name for name in mentions if name_key(name) not in before - after]


def _in_text(tx: Reading, room: RoomRow, text: str) -> list[str]:
    """A name with spaces or signs is recognised once it has posted in the room, or if an address book has it."""

    @cache
    def agents() -> set[str]:
        return {name for book in tx.hooks(AddressBook) for name in book.agents(tx)}

    authors = tx.column("SELECT value FROM room_tallies WHERE room_uid = ? AND facet = 'author'", (room.uid,))
    names = [name for name in authors if not is_plain(name)]
    names += (name for book in tx.hooks(AddressBook) for name in book.long_names(tx))
    return mentioned(text, names, strangers=True, is_agent=lambda name: name_key(name) in agents())


def _is_for_all(draft: Draft) -> bool:
    return EVERYONE in map(name_key, draft.mentions)


def _adding(draft: Draft, names: Iterable[str]) -> Draft:
    given = {name.casefold() for name in draft.mentions}
    added: dict[str, str] = {}
    for name in names:
        if name.casefold() not in given:
            added.setdefault(name.casefold(), name)
    return replace(draft, mentions=[*draft.mentions, *added.values()])
