"""What hangs on messages: replies, reactions, typed links, pins and cursors. Each joins the lineage."""

import uuid
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple, get_args

from council_node.admin.importing import ids, values
from council_node.admin.importing.ledger import first_time, origin_of, should_follow
from council_node.admin.importing.messages import current_revision
from council_node.admin.importing.plan import Planned, reference_in
from council_node.admin.importing.run import Run
from council_node.admin.importing.source import Row
from council_node.admin.importing.tally import Odd
from council_node.core.transaction import Writing
from council_node.rooms.links.table import Relation
from council_node.rooms.messages.append import note_incoming
from council_node.rooms.messages.cursors import move_cursor
from council_node.rooms.messages.table import message_by_id


class _Link(NamedTuple):
    row: Row
    start: Planned | None
    end: Planned | None


async def import_connections(run: Run) -> None:
    run.tally.begin("links")
    await run.write_each(_with_reactions(run), _connect)
    await run.write_each(_links(run), partial(_link, run))
    await run.write_each(_pins(run), partial(_pin, run))
    await run.write_each(_cursors(run), partial(_set_cursor, run))


def _with_reactions(run: Run) -> Iterator[tuple[Planned, list[tuple[str, str]]]]:
    for planned in run.plan.select("connected"):
        if (reactions := values.reactions(run.source.message(planned.row)["reactions"])) is None:
            run.tally.note(Odd.UNREADABLE_REACTIONS, planned.source_id)
        yield planned, reactions or []


def _connect(tx: Writing, item: tuple[Planned, list[tuple[str, str]]]) -> None:
    planned, reactions = item
    if not (message := message_by_id(tx, planned.id)):
        return
    pointers = tx.rows("SELECT reply_to, supersedes FROM messages WHERE key = ?", (message.key,))[0]
    for relation, target_id in zip(("reply", "supersedes"), pointers, strict=True):
        if (target := message_by_id(tx, target_id)) and first_time(
            tx, message.lineage, relation, target.lineage
        ):
            note_incoming(tx, target, relation, message.lineage)
    for emoji, author in reactions:
        if first_time(tx, planned.origin, "reaction", emoji, author):
            tx.execute(
                "INSERT OR IGNORE INTO reactions (room_uid, lineage, emoji, author) VALUES (?, ?, ?, ?)",
                (message.room_uid, message.lineage, emoji, author),
            )
            tx.emit("message.reacted", message.room_uid, message.id)


def _links(run: Run) -> Iterator[_Link]:
    for row in run.source.rows("message_links"):
        yield _Link(row, *(run.plan.resolve(reference_in(row, end)) for end in ("from_id", "to_id")))


def _link(run: Run, tx: Writing, link: _Link) -> None:
    link_id, relation = link.row.text("id"), link.row.text("relation").strip().lower()
    if not (link.start and link.end) or (link.start.family or link.start.id) == (
        link.end.family or link.end.id
    ):
        run.tally.note(Odd.DEAD_LINK, link_id)
        return
    if relation not in get_args(Relation):
        run.tally.note(Odd.UNKNOWN_RELATION, relation)
        relation = "relates"
    if not first_time(tx, "link", link_id, link.start.origin, link.end.origin):
        run.tally.known["message_links"] += 1
        return
    start, end = message_by_id(tx, link.start.id), message_by_id(tx, link.end.id)
    if not (start and end):
        run.tally.note(Odd.DELETED_HERE, link_id)
        return
    if not ids.can_be_kept(link_id) or tx.row("SELECT 1 FROM links WHERE id = ?", (link_id,)):
        link_id = str(uuid.uuid4())
    author, created_at = link.row.text("author"), link.row.time("created_at") or link.start.at
    for direction, near, far in (("out", start, end), ("in", end, start)):
        tx.execute(
            """INSERT OR IGNORE INTO links (room_uid, lineage, direction, relation, other_id, id, author, created_at)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?)""",
            (near.room_uid, near.lineage, direction, relation, far.lineage, link_id, author, created_at),
        )
        tx.emit("message.linked", near.room_uid, near.id)
    run.tally.added["message_links"] += 1


def _pins(run: Run) -> Iterator[tuple[str, Planned | None]]:
    for name in run.homes:
        pinned = list(run.plan.select("pinned AND room = ? ORDER BY place DESC LIMIT 2", name))
        if len(pinned) > 1:
            run.tally.note(Odd.SEVERAL_PINS, name)
        yield name, pinned[0] if pinned else None


def _pin(run: Run, tx: Writing, item: tuple[str, Planned | None]) -> None:
    name, planned = item
    theirs = current_revision(tx, planned.id) if planned else None
    if not (room := run.room_for(tx, name)) or (planned and not (theirs and theirs.room_uid == room.uid)):
        return
    ours = message_by_id(tx, room.pinned_id)
    lineages = theirs and theirs.lineage, ours and ours.lineage
    if should_follow(tx, origin_of("pin", room.uid), *lineages, run.tally, f"pin of {room.id}"):
        # Not through change_room: the room's time of last activity is the source's.
        tx.execute("UPDATE rooms SET pinned_id = ? WHERE uid = ?", (theirs and theirs.id, room.uid))
        tx.emit("room.updated", room.uid)


def _cursors(run: Run) -> Iterator[tuple[Row, Planned | None]]:
    for row in run.source.rows("agent_cursors"):
        room, cursor = row.text("room_id"), reference_in(row, "cursor_message_id")
        read = run.plan.resolve(cursor)
        if not read or read.room != room:
            # Council Hub compares a cursor with ids as text, so what sorts before it has been read.
            before = "room = ? AND place <= ? ORDER BY place DESC LIMIT 1"
            comparable = ids.is_integer(cursor) or ids.begins_uuid(cursor)
            place = cursor.zfill(20) if ids.is_integer(cursor) else cursor
            if read := next(run.plan.select(before, room, place), None) if comparable else None:
                run.tally.note(Odd.INEXACT_CURSOR, f"{row.text('agent')} in {room}")
        yield row, read


def _set_cursor(run: Run, tx: Writing, item: tuple[Row, Planned | None]) -> None:
    row, read = item
    agent, room = row.text("agent").strip() or "default", run.room_for(tx, row.text("room_id"))
    if not (room and read):
        run.tally.note(Odd.DEAD_CURSOR, f"{agent} in {row.text('room_id')}")
        return
    if not first_time(tx, "cursor", room.uid, agent, read.origin):
        run.tally.known["agent_cursors"] += 1
        return
    seq = tx.value(
        """SELECT seq FROM messages WHERE id = :id AND room_uid = :room
           UNION ALL SELECT seq FROM departures WHERE id = :id AND room_uid = :room""",
        {"id": read.id, "room": room.uid},
    )
    ours = tx.value(
        "SELECT seq FROM read_cursors WHERE room_uid = ? AND agent = ?", (room.uid, agent.casefold())
    )
    if seq and seq > (ours or 0):
        move_cursor(tx, room, agent, seq)
    run.tally.added["agent_cursors"] += 1
