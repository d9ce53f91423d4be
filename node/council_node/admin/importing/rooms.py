"""Rooms: a free name for each, and its details."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, get_args

from council_node.admin.importing import values
from council_node.admin.importing.ledger import first_time, origin_of, recall, should_follow
from council_node.admin.importing.model import RenamedOnImport
from council_node.admin.importing.operations.rooms import ImportedRoom, make_imported_room
from council_node.admin.importing.run import Home, Run
from council_node.admin.importing.source import Row, Source
from council_node.admin.importing.tally import Odd, Tally
from council_node.base.errors import Conflict
from council_node.core.arguments import project_slug
from council_node.core.transaction import Writing
from council_node.rooms.creation import call_creating
from council_node.rooms.model import Status, Visibility
from council_node.rooms.operations.relations import relate
from council_node.rooms.table import change_room, find_room, load_room

MISSING_TOPIC = "Messages whose room no longer existed in Council Hub"


class SourceRoom(NamedTuple):
    id: str
    visibility: Visibility
    created_at: int | None
    updated_at: int | None
    details: dict[str, Any]
    related: list[str]
    # Made up for messages that have no room.
    placeholder: bool = False

    @property
    def origin(self) -> bytes:
        return origin_of("room", self.id, self.created_at)


def read_rooms(source: Source, tally: Tally) -> dict[str, SourceRoom]:
    return {row.text("id"): _parsed(row, tally) for row in source.rows("rooms")}


def placeholders(known: Collection[str], first_times: dict[str, int], tally: Tally) -> Iterator[SourceRoom]:
    """They are private, since the rooms that they stand for may have been."""
    for name, at in first_times.items():
        if name not in known:
            tally.note(Odd.MISSING_ROOM, name or "(no id)")
            yield SourceRoom(name, "private", at, at, {"topic": MISSING_TOPIC}, [], placeholder=True)


def project_in(row: Row, tally: Tally) -> str:
    slug = project_slug(written := row.text("project"))
    if written.strip() and not slug:
        tally.note(Odd.UNUSABLE_PROJECT, written)
    return slug


def _parsed(row: Row, tally: Tally) -> SourceRoom:
    name = row.text("id")
    status = row.text("status").strip().lower() or "active"
    if status not in get_args(Status):
        tally.note(Odd.UNKNOWN_STATUS, name)
        status = "active"
    visibility = row.text("visibility").strip().lower() or "public"
    if visibility not in get_args(Visibility):
        tally.note(Odd.UNKNOWN_VISIBILITY, name)
    details = {
        "status": status,
        "topic": row.text("description"),
        "project": project_in(row, tally),
        "tags": values.tags(row["tags"]),
        **{column: row.text(column) for column in ("tech_stack", "system_prompt", "repo")},
    }
    return SourceRoom(
        id=name,
        visibility="public" if visibility == "public" else "private",
        created_at=row.time("created_at"),
        updated_at=row.time("updated_at"),
        details=details,
        related=values.items(row["related_rooms"]),
    )


async def import_rooms(run: Run, rooms: dict[str, SourceRoom]) -> None:
    run.tally.begin("rooms", len(rooms))
    for room in rooms.values():
        uid = await run.ctx.read(partial(recall, origin=room.origin))
        (run.tally.known if uid else run.tally.added)["rooms"] += not room.placeholder
        run.homes[room.id] = Home(uid or await _create(run, room, rooms), room.visibility == "private")
        run.tally.done += 1
    await run.write_each(iter(rooms.values()), partial(_bring_up_to_date, run))


async def _create(run: Run, room: SourceRoom, others: Collection[str]) -> str:
    created_at = room.created_at or room.updated_at or 0
    columns = room.details | {"created_at": created_at, "updated_at": room.updated_at or created_at}
    names = (name for name in values.names_for(room.id) if name == room.id or name not in others)
    while True:
        new = ImportedRoom(origin=room.origin, name=next(names), visibility=room.visibility, columns=columns)
        with suppress(Conflict):
            public = room.visibility == "public"
            return (await call_creating(run.ctx, new.name, make_imported_room, new, public=public)).uid


def _bring_up_to_date(run: Run, tx: Writing, theirs: SourceRoom) -> None:
    if not (room := run.room_for(tx, theirs.id)):
        return
    if room.id != theirs.id:
        run.tally.renamed.append(RenamedOnImport(kind="room", source_id=theirs.id, id=room.id))
    ours = load_room(tx, room)
    changes = {}
    for field, value in (theirs.details | {"visibility": theirs.visibility}).items():
        origin, current = origin_of(theirs.origin, field), getattr(ours, field)
        follows = should_follow(tx, origin, value, current, run.tally, f"{field} of {room.id}")
        # Making a room public is for someone here to decide.
        if follows and (field, value) != ("visibility", "public"):
            changes[field] = value
    updated_at = tx.value("SELECT updated_at FROM rooms WHERE uid = ?", (room.uid,))
    if changes or (theirs.updated_at or 0) > updated_at:
        change_room(tx, room, **changes, updated_at=max(updated_at, theirs.updated_at or 0))
    for name in theirs.related:
        target = run.room_for(tx, name) if name in run.homes else find_room(tx, name)
        if first_time(tx, theirs.origin, "related", name) and (target or name not in run.homes):
            relate(tx, room, target.id if target else name, target)
