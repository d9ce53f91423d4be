"""Reading and changing the rows of `rooms`."""

import json
from collections.abc import Collection
from typing import Any, NamedTuple

from council_node.base import clock
from council_node.base.errors import RoomNotFound
from council_node.core.audit import table as audit
from council_node.core.caller import Access
from council_node.core.feed.model import DELETED, DEPARTED
from council_node.core.transaction import Reading, Where, Writing, json_items, json_list
from council_node.rooms.flags import all_flags
from council_node.rooms.messages.model import clip
from council_node.rooms.model import Room, Status, Visibility

PIN_EXCERPT = 200

# The events after which the cluster's directory of public rooms may be out of date.
CREATED, RELISTED = "room.created", "room.relisted"
LISTING_EVENTS = frozenset({CREATED, RELISTED, DELETED, DEPARTED})
UPDATED = "room.updated"

_LOGGED_WITH_VALUE = {"id", "status", "project", "wake_limit"}
_SETTINGS = {*_LOGGED_WITH_VALUE, "topic", "tech_stack", "system_prompt", "repo"}


class RoomRow(NamedTuple):
    """What a handler needs to know of the room that it works in, as it was when looked up."""

    uid: str
    id: str
    epoch: int
    visibility: Visibility
    status: Status
    pinned_id: str | None
    summary_seq: int
    # What cursors name in place of the epoch: while it stays the same, so does the meaning of each seq.
    numbering: int
    kind: str


_ROW = ", ".join(f"r.{column}" for column in RoomRow._fields)


def find_room(tx: Reading, name: str) -> RoomRow | None:
    row = tx.row(f"SELECT {_ROW} FROM rooms r WHERE r.id = ? AND {tx.sight.room()}", (name,))
    return RoomRow(*row) if row else None


def require_room(tx: Reading, name: str) -> RoomRow:
    if room := find_room(tx, name):
        return room
    raise RoomNotFound(name)


def find_room_by_uid(tx: Reading, uid: str) -> RoomRow | None:
    row = tx.row(f"SELECT {_ROW} FROM rooms r WHERE r.uid = ? AND {tx.sight.room()}", (uid,))
    return RoomRow(*row) if row else None


def require_room_by_uid(tx: Reading, uid: str) -> RoomRow:
    if room := find_room_by_uid(tx, uid):
        return room
    raise RoomNotFound(uid)


def sees_any_room(tx: Reading) -> bool:
    return bool(tx.value(f"SELECT 1 FROM rooms r WHERE {tx.sight.room()} LIMIT 1"))


def name_in_use(tx: Reading, name: str) -> bool:
    """Whether this node has a room of that name, whoever may see it."""
    return tx.row("SELECT 1 FROM rooms WHERE id = ?", (name,)) is not None


def load_rooms(tx: Reading, where: Where, limit: int = -1, offset: int = 0) -> list[Room]:
    """Most recently updated first. Conditions use the alias `r`."""
    records = tx.records(
        f"""SELECT r.id, r.uid, r.kind, r.status, r.visibility, r.anonymous_read, r.wake_limit, r.topic,
                   r.project, r.tech_stack, r.tags, r.system_prompt, r.repo, r.created_at, r.updated_at,
                   r.message_count, l.id AS latest, l.handle_length AS latest_length,
                   p.id AS pinned, p.handle_length AS pinned_length,
                   substr({tx.sight.text("p")}, 1, {PIN_EXCERPT + 1}) AS pinned_excerpt,
                   CASE WHEN EXISTS (SELECT 1 FROM room_relations WHERE room_uid = r.uid) THEN (
                       SELECT json_group_array(name) FROM (
                           SELECT name FROM room_relations x
                           WHERE x.room_uid = r.uid AND {tx.sight.pointer_to_room("x.target_uid")}
                           ORDER BY x.rowid)) END AS related_rooms
            FROM rooms r
            LEFT JOIN messages l ON l.id = r.latest_id AND {tx.sight.message("l")}
            LEFT JOIN messages p ON p.id = r.pinned_id AND {tx.sight.message("p")}
            WHERE {tx.sight.room()} AND {where}
            ORDER BY r.updated_at DESC, r.id DESC LIMIT ? OFFSET ?""",
        [*where.parameters, limit, offset],
    )
    return [_room(fields, tx.node.name) for fields in records]


def _room(fields: dict[str, Any], node: str) -> Room:
    fields.update(
        node=node,
        tags=json_items(fields["tags"]),
        related_rooms=json_items(fields["related_rooms"]),
        created_at=clock.to_datetime(fields["created_at"]),
        updated_at=clock.to_datetime(fields["updated_at"]),
        latest=_reference(fields["latest"], fields["latest_length"]),
        pinned=_reference(fields["pinned"], fields["pinned_length"]),
        pinned_excerpt=clip(fields["pinned_excerpt"] or "", PIN_EXCERPT),
    )
    return Room.model_validate(fields)


def _reference(message_id: str | None, handle_length: int) -> dict[str, str] | None:
    return {"id": message_id, "handle": message_id[:handle_length]} if message_id else None


def load_room(tx: Reading, room: RoomRow) -> Room:
    return load_rooms(tx, Where.of("r.uid = ?", room.uid))[0]


def change_room(tx: Writing, room: RoomRow, **columns: Any) -> None:
    """Set columns. That counts as activity in the room."""
    for exposure in {"visibility", "anonymous_read"} & columns.keys():
        tx.caller.require(Access.MANAGE, f"Changing a room's {exposure}")
        audit.record(tx, f"set {exposure} to {str(columns[exposure]).lower()}", room.id)
    _audit_settings(tx, room, columns)
    changes = {"updated_at": tx.now, **as_stored(columns)}
    tx.update("rooms", Where.of("uid = ?", room.uid), **changes)
    tx.emit(RELISTED if {"id", "visibility", "epoch"} & changes.keys() else UPDATED, room.uid)


def _audit_settings(tx: Writing, room: RoomRow, columns: dict[str, Any]) -> None:
    for name, value in columns.items():
        if name == "tags":
            # The node's own flags come and go with posts.
            differs = not all_flags(tx.hooks) >= set(value) ^ set(tags_of(tx, room))
        else:
            differs = name in _SETTINGS and value != tx.value(
                f"SELECT {name} FROM rooms WHERE uid = ?", (room.uid,)
            )
        if differs:
            audit.record_change(tx, room.id, name, value if name in _LOGGED_WITH_VALUE else None)


def hide_from_related_lists(tx: Writing, room: RoomRow) -> None:
    """For a room that turns private: lists that named it before it existed must hide it too."""
    tx.execute(
        "UPDATE room_relations SET target_uid = ? WHERE name = ? AND target_uid IS NULL", (room.uid, room.id)
    )


def as_stored(columns: dict[str, Any]) -> dict[str, Any]:
    return {name: json_list(value) if isinstance(value, list) else value for name, value in columns.items()}


def tags_of(tx: Reading, room: RoomRow) -> list[str]:
    tags: list[str] = json.loads(tx.value("SELECT tags FROM rooms WHERE uid = ?", (room.uid,)))
    return tags


def drop_tags(tx: Writing, room: RoomRow, unwanted: Collection[str]) -> None:
    tags = tags_of(tx, room)
    kept = [tag for tag in tags if tag not in unwanted]
    if kept != tags:
        change_room(tx, room, tags=kept)


class StatusObserver:
    """A hook, like those of `hooks.py`, which builds on this module."""

    def status_set(self, tx: Writing, room: RoomRow, status: Status) -> None:
        """After a room is given a status, even the one that it had. `room.status` is the old one."""


def set_status(tx: Writing, room: RoomRow, status: Status) -> None:
    change_room(tx, room, status=status)
    for observer in tx.hooks(StatusObserver):
        observer.status_set(tx, room, status)
    if status == "resolved":
        drop_tags(tx, room, all_flags(tx.hooks))


def may_configure(tx: Reading, room: RoomRow) -> bool:
    """Only a plain room's settings may be changed by those who take part in it."""
    return room.kind == "room" or tx.caller.may(Access.MANAGE)


def require_may_configure(tx: Reading, room: RoomRow, what: str) -> None:
    if room.kind != "room":
        tx.caller.require(Access.MANAGE, f"{what} a {room.kind}")
