"""Messages: each revision in its place, under its own id and time."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from council_node.admin.importing import ids, values
from council_node.admin.importing.ledger import first_time, origin_of, recall, remember
from council_node.admin.importing.plan import Plan, Planned, reference_in, type_of
from council_node.admin.importing.run import Run
from council_node.admin.importing.source import Row
from council_node.admin.importing.tally import Odd, Tally
from council_node.core.transaction import Reading, Writing, json_list
from council_node.rooms.messages.derived import account_for, reindexing
from council_node.rooms.messages.lineage import head_of, revisions_of
from council_node.rooms.messages.table import MessageRow, message_by_id
from council_node.rooms.table import require_room


class Arrival(NamedTuple):
    planned: Planned
    row: Row
    reply_to: str | None
    supersedes: str | None
    # The ids that sort next to its own at the source.
    neighbours: tuple[str | None, ...]
    # Whether the source retracted the revision before it, which says nothing about this one.
    follows_retracted: bool


def current_revision(tx: Reading, message_id: str) -> MessageRow | None:
    message = message_by_id(tx, message_id)
    return head_of(tx, message) if message else None


async def settle_ids(run: Run) -> None:
    """Every id is fixed before any message is stored, since a message may point to a later one."""
    run.tally.begin("plan", run.tally.found["messages"])
    async for drafts in run.batches(run.plan.drafts()):
        settled = await run.ctx.read(partial(_with_final_ids, drafts=drafts, tally=run.tally))
        await run.off_loop(partial(run.plan.add, settled))


def _with_final_ids(tx: Reading, drafts: list[Planned], tally: Tally) -> list[Planned]:
    def settled(draft: Planned) -> Planned:
        if known_as := recall(tx, draft.origin):
            return draft._replace(id=known_as)
        if tx.row("SELECT 1 FROM messages WHERE id = ?", (draft.id,)) or recall(
            tx, origin_of("id", draft.id)
        ):
            tally.note(Odd.REPLACED_ID, draft.source_id)
            return draft.under_another_id()
        return draft

    return [settled(draft) for draft in drafts]


async def import_messages(run: Run) -> None:
    run.tally.begin("messages", run.tally.found["messages"])
    async for batch in run.batches(_arrivals(run), lambda arrival: len(arrival.row.text("content"))):
        in_view = await run.write_batch(batch, partial(_import_one, run))
        if hidden := [arrival.planned for arrival, shown in zip(batch, in_view, strict=True) if not shown]:
            await run.off_loop(partial(_mark_hidden, run.plan, hidden))


def _mark_hidden(plan: Plan, messages: list[Planned]) -> None:
    for planned in messages:
        plan.change(planned, hidden=True)


def _arrivals(run: Run) -> Iterator[Arrival]:
    for planned in run.plan.select("1 ORDER BY room, place"):
        row = run.source.message(planned.row)
        reply_to, supersedes = (_pointer(run, planned, row, column) for column in ("reply_to", "supersedes"))
        previous = run.plan.select("id = ? AND retracted_at IS NOT NULL", planned.previous)
        yield Arrival(planned, row, reply_to, supersedes, run.plan.neighbours(planned.id), any(previous))


def _pointer(run: Run, planned: Planned, row: Row, column: str) -> str | None:
    if not (reference := reference_in(row, column)):
        return None
    if target := run.plan.resolve(reference, planned):
        if target.source_id != reference:
            run.tally.note(Odd.PREFIX_REFERENCE, f"{column} of {planned.source_id}")
        return target.id
    run.tally.note(Odd.DEAD_REFERENCE, f"{column} of {planned.source_id}")
    return reference if ids.can_be_kept(reference) else None


def _import_one(run: Run, tx: Writing, arrival: Arrival) -> bool:
    """Return whether its text may be shown here."""
    planned = arrival.planned
    if recall(tx, planned.origin):
        run.tally.known["messages"] += 1
        _follow_rewriting(run, tx, arrival)
    elif _add(run, tx, arrival):
        run.tally.added["messages"] += 1
    else:
        run.tally.note(Odd.DELETED_HERE, planned.source_id)
    # Once only, so that what was restored here stays restored.
    if planned.retracted_at is not None and first_time(tx, planned.origin, "retracted", planned.retracted_at):
        _retract(tx, planned)
    return bool(tx.value("SELECT retracted_at IS NULL FROM messages WHERE id = ?", (planned.id,)))


def _follow_rewriting(run: Run, tx: Writing, arrival: Arrival) -> None:
    """Before 0.46, an edit changed the text in place."""
    planned, content = arrival.planned, arrival.row.text("content")
    if not tx.value("SELECT content != ? FROM messages WHERE id = ?", (content, planned.id)):
        return
    revision = planned._replace(origin=origin_of(planned.origin, content), previous=planned.id)
    if not recall(tx, revision.origin):
        _add(run, tx, arrival._replace(planned=revision.under_another_id()))
        run.tally.note(Odd.CHANGED_TEXT, planned.source_id)


def _add(run: Run, tx: Writing, arrival: Arrival) -> bool:
    planned = arrival.planned
    head = current_revision(tx, planned.previous) if planned.previous else None
    if planned.previous and not head:
        return False
    room = require_room(tx, head.room_id) if head else None
    if room is None or (room.visibility == "public" and _was_moved_to_a_private_room(run, planned, room.uid)):
        head, room = None, run.room_for(tx, planned.room)
    if room is None:
        return False
    key = _insert(tx, room.uid, arrival, head)
    remember(tx, planned.origin, planned.id)
    if not ids.is_uuid(planned.id):
        # Another database may use it too, and must not take it over once this message is purged.
        remember(tx, origin_of("id", planned.id), planned.id)
    if head:
        _add_as_revision(tx, head, key, planned)
    else:
        account_for(tx, key)
    tx.emit("message.edited" if head else "message.posted", room.uid, planned.id)
    return True


def _was_moved_to_a_private_room(run: Run, planned: Planned, room_uid: str) -> bool:
    home = run.homes[planned.room]
    return home.private_at_source and home.uid != room_uid


def _insert(tx: Writing, room_uid: str, arrival: Arrival, head: MessageRow | None) -> int:
    planned, row = arrival.planned, arrival.row
    is_summary = values.flag(row["is_summary"])
    seq = tx.rows(
        """UPDATE rooms SET last_seq = last_seq + 1, latest_id = ?, summary_seq = iif(?, last_seq + 1, summary_seq)
           WHERE uid = ? RETURNING last_seq""",
        (planned.id, is_summary, room_uid),
    )[0][0]
    nearest_here = tx.rows(
        "SELECT (SELECT max(id) FROM messages WHERE id < :id), (SELECT min(id) FROM messages WHERE id > :id)",
        {"id": planned.id},
    )[0]
    retraction: Sequence[object] = (planned.retracted_at, planned.retracted_by)
    if head and head.retracted and not arrival.follows_retracted:
        retraction = tx.rows("SELECT retracted_at, retracted_by FROM messages WHERE key = ?", (head.key,))[0]
    return tx.insert(
        "messages",
        id=planned.id,
        handle_length=ids.handle_length(planned.id, [*arrival.neighbours, *nearest_here]),
        room_uid=room_uid,
        seq=seq,
        first_id=head and head.lineage,
        revises=head and head.id,
        revised=head is not None,
        author=row.text("author").strip() or "unknown",
        type=type_of(row),
        is_summary=is_summary,
        created_at=planned.at,
        retracted_at=retraction[0],
        retracted_by=retraction[1],
        reply_to=arrival.reply_to,
        supersedes=arrival.supersedes,
        mentions=json_list(name.removeprefix("@") or name for name in values.items(row["mentions"])),
        content=row.text("content"),
    )


def _add_as_revision(tx: Writing, head: MessageRow, key: int, planned: Planned) -> None:
    """A revision comes in as history. It becomes current unless a later edit was made here."""
    with reindexing(tx, [head.key, key]):
        edited_at = tx.value("SELECT created_at FROM messages WHERE key = ?", (head.key,))
        if head.id == planned.previous or edited_at <= planned.at:
            tx.execute("UPDATE messages SET revised = NOT revised WHERE key IN (?, ?)", (head.key, key))
            tx.execute(
                "UPDATE rooms SET pinned_id = ? WHERE uid = ? AND pinned_id = ?",
                (planned.id, head.room_uid, head.id),
            )
        else:
            tx.execute("UPDATE messages SET revises = ? WHERE key = ?", (planned.previous, key))


def _retract(tx: Writing, planned: Planned) -> None:
    """For a retraction at the source after the message was imported. It hides what was edited here too."""
    if not (message := message_by_id(tx, planned.id)):
        return
    revisions = [message] if planned.revised else revisions_of(tx, message)
    if not (keys := [revision.key for revision in revisions if not revision.retracted]):
        return
    with reindexing(tx, keys):
        tx.execute(
            "UPDATE messages SET retracted_at = ?, retracted_by = ? WHERE key IN (SELECT value FROM json_each(?))",
            (planned.retracted_at, planned.retracted_by, json_list(keys)),
        )
    tx.emit("message.retracted", message.room_uid, message.id)
