"""A room as a person scrolls through it. An edited message stays where it was first posted."""

import sqlite3
from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Any, ClassVar

from pydantic import model_validator

from council_node.base import clock
from council_node.base.errors import InvalidArgument
from council_node.base.model import Model, Result
from council_node.core.arguments import MessageId, Name, RoomId, Since, Until, ZeroCounts, counted
from council_node.core.batches import PAGE_ITEMS, fill_page
from council_node.core.caller import Access
from council_node.core.operation import AtRoom, tool
from council_node.core.transaction import Reading, Where, json_list
from council_node.rooms.links.table import Direction, visible_ends
from council_node.rooms.messages.cursors import cursor_of
from council_node.rooms.messages.derived import live_tallies
from council_node.rooms.messages.lineage import head_of
from council_node.rooms.messages.model import Excerpt, Message, TypeFilter
from council_node.rooms.messages.table import (
    find_in_room,
    in_lineage,
    iterate_messages,
    load_excerpt,
    load_message,
    message_by_id,
    within,
)
from council_node.rooms.pending import ShowsPending, SkipsPending
from council_node.rooms.table import RoomRow, load_room, require_room
from council_node.store.formats import AFTER_FIRST_FORMAT

LINKS_SHOWN = 20
MOST_AUTHORS = 200
EXCERPT_LENGTH = 280
LAST_PLACE = 2**62

Place = Annotated[int, counted(0, LAST_PLACE)]


class ScrollRoom(SkipsPending):
    dispensable: ClassVar[Mapping[str, int]] = {**SkipsPending.dispensable, "reader": AFTER_FIRST_FORMAT}

    room_id: RoomId
    before: Annotated[Place | None, ZeroCounts] = None
    """The `place` of an entry."""
    after: Annotated[Place | None, ZeroCounts] = None
    """Alone, 0 starts at the first."""
    around: MessageId | None = None
    message_ids: list[MessageId] = []
    """Only the entries of these, by any revision's id."""
    limit: Annotated[int, counted(40, PAGE_ITEMS)] = 40
    author: Name | None = None
    message_type: TypeFilter | None = None
    since: Since | None = None
    until: Until | None = None
    reader: Name | None = None
    """Whose read mark to give. With no place or filter, the stretch is at their first unread."""

    @model_validator(mode="before")
    @classmethod
    def _without_fillers(cls, given: dict[str, Any]) -> dict[str, Any]:
        alone = given.get("before") is None and not (given.get("around") or given.get("message_ids"))
        after = given.get("after")
        return given | {"before": given.get("before") or None, "after": after if alone else after or None}


class EntryLink(Model):
    # A typed relation, or reply or supersedes.
    relation: str
    direction: Direction
    # The id of the other message's first revision, if it is on the same node.
    other_id: str
    # None if it is on another node. Its text is empty if it is retracted.
    other: Excerpt | None = None


class RoomEntry(Model):
    # The current revision.
    message: Message
    # The id, seq, author and time of the first.
    lineage: str
    place: int
    first_author: str
    posted_at: datetime
    links: list[EntryLink] = []
    more_links: bool = False


class RoomScroll(ShowsPending, Result):
    pinned: Message | None = None
    # Oldest first.
    entries: list[RoomEntry]
    # Whether there are matching entries before and after these.
    earlier: bool = False
    later: bool = False
    # The lineage of `around`, if that is in this room.
    found: str | None = None
    # The seq of the reader's mark, if they have one, and the place of the first message by another after it.
    read_to: int | None = None
    first_unread: int | None = None
    # The most active first.
    authors: list[str] = []

    def shown_ids(self) -> set[str]:
        return {entry.lineage for entry in self.entries}


@tool(
    Access.READ,
    at=AtRoom(),
    examples=[
        {"room_id": "api-auth-redesign"},
        {"room_id": "api-auth-redesign", "around": "5f3a9c1e", "limit": 10},
    ],
)
def scroll_room(tx: Reading, args: ScrollRoom) -> RoomScroll:
    """Read a stretch of a room with each message's links: the newest, or before, after or around a place."""
    if sum(way is not None for way in (args.before, args.after, args.around, args.message_ids or None)) > 1:
        raise InvalidArgument("Give only one of before, after, around and message_ids.")
    room = require_room(tx, args.room_id)
    view = _view(room, args)
    found = _first_revision(tx, room, args.around) if args.around else None
    read_to, first_unread = _read_mark(tx, room, args.reader) if args.reader else (None, None)
    is_filtered = args.author or args.message_type or args.since or args.until
    if args.message_ids:
        firsts = filter(None, (_first_revision(tx, room, one) for one in args.message_ids))
        view.add("m.seq IN (SELECT value FROM json_each(?))", json_list(place for _, place in firsts))
        entries, earlier, later = [_entry(tx, row) for row in _firsts(tx, view, PAGE_ITEMS)], False, False
    else:
        if found:
            cut, backwards = found[1], args.limit // 2
        elif args.after is not None:
            cut, backwards = args.after + 1, 0
        elif first_unread and args.before is None and not is_filtered:
            cut, backwards = first_unread, args.limit // 4
        else:
            cut, backwards = LAST_PLACE if args.before is None else args.before, args.limit
        above, earlier = _stretch(tx, view, cut, backwards, backwards=True)
        below, later = _stretch(tx, view, cut, args.limit - backwards, backwards=False)
        entries = [*reversed(above), *below]
    return RoomScroll(
        room=load_room(tx, room),
        pinned=load_message(tx, room.pinned_id),
        entries=entries,
        earlier=earlier,
        later=later,
        found=found[0] if found else None,
        read_to=read_to,
        first_unread=first_unread,
        authors=[name for name, _ in live_tallies(tx, room.uid, "author").most_common(MOST_AUTHORS)],
    )


def _read_mark(tx: Reading, room: RoomRow, reader: str) -> tuple[int | None, int | None]:
    seq = cursor_of(tx, room, reader)
    if seq is None:
        return None, None
    unread = Where.of(
        """m.room_uid = ? AND m.seq > ? AND m.first_id IS NULL AND m.retracted_at IS NULL
           AND casefold(m.author) != ?""",
        room.uid,
        seq,
        reader.casefold(),
    )
    return seq, next((row["seq"] for row in _firsts(tx, unread, 1)), None)


def _view(room: RoomRow, args: ScrollRoom) -> Where:
    """The first revisions of the messages whose current revision passes the filters."""
    view = Where.of("m.room_uid = ? AND m.first_id IS NULL", room.uid)
    within(view, args.since, args.until)
    for condition, value in (
        ("casefold({}.author) = ?", args.author and args.author.casefold()),
        ("{}.type = ?", args.message_type),
    ):
        if value:
            view.add(
                f"""CASE WHEN NOT m.revised THEN {condition.format("m")} ELSE EXISTS (SELECT 1 FROM messages h
                    WHERE h.first_id = m.id AND NOT h.revised AND {condition.format("h")}) END""",
                value,
                value,
            )
    return view


def _first_revision(tx: Reading, room: RoomRow, reference: str) -> tuple[str, int] | None:
    if not (message := find_in_room(tx, room, reference)):
        return None
    return message.lineage, tx.value("SELECT seq FROM messages WHERE id = ?", (message.lineage,))


def _firsts(tx: Reading, where: Where, limit: int, order: str = "ASC") -> list[sqlite3.Row]:
    return tx.rows(
        f"""SELECT m.id, m.seq, m.author, m.created_at
            FROM messages m CROSS JOIN rooms r ON r.uid = m.room_uid
            WHERE {tx.sight.message()} AND {where} ORDER BY m.seq {order} LIMIT ?""",
        [*where.parameters, limit],
    )


def _stretch(
    tx: Reading, view: Where, cut: int, limit: int, *, backwards: bool
) -> tuple[list[RoomEntry], bool]:
    """The entries on one side of a place, the nearest first, and whether there are more."""
    side, order = ("<", "DESC") if backwards else (">=", "ASC")
    rows = _firsts(tx, Where.of(f"{view} AND m.seq {side} ?", *view.parameters, cut), limit + 1, order)
    entries, _ = fill_page((_entry(tx, row) for row in rows[:limit]), lambda one: len(one.message.content))
    return entries, len(rows) > len(entries)


def _entry(tx: Reading, first: sqlite3.Row) -> RoomEntry:
    revisions = in_lineage(first["id"])
    [message] = iterate_messages(tx, revisions, "ORDER BY m.revised, m.seq DESC LIMIT 1")
    pointers = (("reply", message.reply_to), ("supersedes", message.supersedes))
    ends = visible_ends(tx, Where.of("l.lineage = ?", first["id"]), LINKS_SHOWN + 1)
    return RoomEntry(
        message=message,
        lineage=first["id"],
        place=first["seq"],
        first_author=first["author"],
        posted_at=clock.to_datetime(first["created_at"]),
        links=[
            *(_link(tx, relation, "out", to.id) for relation, to in pointers if to),
            *(_link(tx, end["relation"], end["direction"], end["other_id"]) for end in ends[:LINKS_SHOWN]),
        ],
        more_links=len(ends) > LINKS_SHOWN,
    )


def _link(tx: Reading, relation: str, direction: Direction, other_id: str) -> EntryLink:
    if other := message_by_id(tx, other_id):
        excerpt = load_excerpt(tx, head_of(tx, other), EXCERPT_LENGTH)
        return EntryLink(relation=relation, direction=direction, other_id=other.lineage, other=excerpt)
    return EntryLink(relation=relation, direction=direction, other_id=other_id)
