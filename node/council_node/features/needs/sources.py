"""How a feature offers items to people."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from council_node.base import clock
from council_node.core.feed.model import DELETED, NODE_CHANGED, RESET, WITHDRAWN, Notice
from council_node.core.hooks import Hooks
from council_node.core.transaction import Reading, Writing, json_list
from council_node.features.needs.model import TEXT_LENGTH, Kind, Need, need_id
from council_node.rooms.messages.model import byline, clip
from council_node.rooms.table import RELISTED

DISMISSED, RESTORED = "need.dismissed", "need.restored"
_CHANGE_ANY = frozenset(
    {DISMISSED, RESTORED, RESET, NODE_CHANGED, WITHDRAWN, DELETED, RELISTED}
    | {f"message.{it}" for it in ("edited", "retracted", "restored", "moved", "purged")}
)


# Puts a dismissed item back.
Restore = Callable[[Writing], object]


class Found(NamedTuple):
    need: Need
    # Empty if it belongs to no room.
    room_uid: str
    # What its source knows it by.
    subject: str


@dataclass(frozen=True)
class NeedSource:
    """A hook. Both functions are given the name keys that the person goes by."""

    # Yields the open items that the caller may see, newest first, and reads only as they are taken.
    # It may run on a mirror.
    find: Callable[[Reading, list[str]], Iterable[Found]]
    # Whether this notice may mean that it has other items now.
    changed_by: Callable[[Notice], bool]
    # Removes an item that is this person's alone, so that lists need not pass over it.
    dismiss: Callable[[Writing, list[str], Found], Restore | None] | None = None


def may_change_needs(hooks: Hooks, notice: Notice) -> bool:
    return notice.kind in _CHANGE_ANY or any(source.changed_by(notice) for source in hooks(NeedSource))


def open_items(tx: Reading, source: NeedSource, names: list[str]) -> Iterator[Found]:
    for found in source.find(tx, names):
        if not tx.row(
            "SELECT 1 FROM dismissals WHERE need_id = ? AND person IN (SELECT value FROM json_each(?))",
            (found.need.id, json_list(names)),
        ):
            yield found


def dismiss(tx: Writing, source: NeedSource, names: list[str], found: Found) -> Restore | None:
    """Returns how to undo it, if it can be undone."""
    put_back = source.dismiss(tx, names, found) if source.dismiss else None
    if not (room_uid := found.room_uid):
        return None
    # Even if its source has removed it, since only this row is merged after an adoption.
    show = hide(tx, names, room_uid, found.need.id)
    tx.emit(DISMISSED, room_uid)

    def restore(tx: Writing) -> bool:
        # Since then the room may have been deleted, or have moved to another node.
        if not tx.row(f"SELECT 1 FROM rooms r WHERE r.uid = ? AND {tx.sight.room()}", (room_uid,)):
            return False
        show(tx)
        if put_back:
            put_back(tx)
        tx.emit(RESTORED, room_uid)
        return True

    return restore


def hide(tx: Writing, names: list[str], room_uid: str, id: str) -> Restore:
    rows = [(room_uid, id, name) for name in names]
    tx.db.executemany("INSERT OR IGNORE INTO dismissals VALUES (?, ?, ?)", rows)
    return lambda tx: tx.db.executemany(
        "DELETE FROM dismissals WHERE room_uid = ? AND need_id = ? AND person = ?", rows
    )


def message_need(tx: Reading, kind: Kind, lineage: str) -> Found | None:
    """The item for a message as it now reads, unless it is retracted or out of the caller's sight."""
    row: sqlite3.Row | None = tx.row(
        f"""SELECT m.id, coalesce(m.session, m.author) AS who, m.edited_by, r.uid, r.id AS room_id, r.visibility,
                   (SELECT created_at FROM messages WHERE id = :lineage) AS at,
                   substr({tx.sight.text()}, 1, {TEXT_LENGTH + 1}) AS text
            FROM messages m CROSS JOIN rooms r ON r.uid = m.room_uid
            WHERE (m.id = :lineage OR m.first_id = :lineage) AND {tx.sight.live_message()}""",
        {"lineage": lineage},
    )
    if row is None:
        return None
    need = Need(
        id=need_id(lineage),
        kind=kind,
        room_id=row["room_id"],
        private=row["visibility"] == "private",
        node=tx.node.name,
        who=byline(row["who"], row["edited_by"]),
        path=f"/m/{lineage}",
        at=clock.to_datetime(row["at"]),
        text=clip(row["text"], TEXT_LENGTH),
        message_id=row["id"],
    )
    return Found(need, row["uid"], lineage)
