"""Skills and notebooks. One whose name is taken here comes in under another."""

import uuid
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple, TypeVar, get_args

from council_node.admin.importing import ids, values
from council_node.admin.importing.ledger import origin_of, recall, remember, should_follow
from council_node.admin.importing.model import RenamedOnImport
from council_node.admin.importing.plan import Planned, reference_in
from council_node.admin.importing.rooms import project_in
from council_node.admin.importing.run import Run
from council_node.admin.importing.source import Row
from council_node.admin.importing.tally import Odd
from council_node.base import clock
from council_node.base.model import Model
from council_node.core.transaction import Writing
from council_node.features.notebooks.model import (
    EntryKind,
    Notebook,
    NotebookEntry,
    NotebookTarget,
    TaskStatus,
)
from council_node.features.notebooks.table import (
    ENTRIES,
    NOTEBOOKS,
    append_entries,
    save_entry,
    save_notebook,
)
from council_node.features.skills.table import SKILLS, Skill
from council_node.rooms.messages.table import message_by_id

M = TypeVar("M", bound=Model)


class _Entry(NamedTuple):
    row: Row
    message: Planned | None


async def import_records(run: Run) -> None:
    run.tally.begin("notebooks")
    await run.write_each(
        run.source.rows("skills"), partial(_skill, run), lambda row: len(row.text("content"))
    )
    names: dict[str, str] = {}
    async for notebooks in run.batches(_notebooks(run)):
        names.update(await run.write_batch(notebooks, partial(_notebook, run)))
    async for entries in run.batches(_entries(run), lambda entry: len(entry.row.text("prose"))):
        groups = groupby(entries, lambda entry: entry.row.text("notebook_id"))
        await run.write_batch(
            [(names[name], list(group)) for name, group in groups], partial(_add_entries, run)
        )


def _moment(row: Row, column: str) -> datetime:
    return clock.to_datetime(row.time(column) or row.time("created_at") or 0)


def _updated(run: Run, tx: Writing, origin: bytes, theirs: dict[str, Any], ours: M, what: str) -> M | None:
    """Ours with the source's changes, if there are any to take."""
    current = {field: getattr(ours, field) for field in theirs}
    follows = should_follow(tx, origin_of(origin, "fields"), theirs, current, run.tally, what)
    return ours.model_copy(update=theirs) if follows else None


def _note_arrival(tx: Writing, origin: bytes, key: str, fields: dict[str, Any]) -> None:
    remember(tx, origin, key)
    remember(tx, origin_of(origin, "fields"), origin_of(fields).hex())


def _skill(run: Run, tx: Writing, row: Row) -> None:
    wanted = row.text("name").strip()
    origin, updated_at = origin_of("skill", wanted, row.time("created_at")), _moment(row, "updated_at")
    fields: dict[str, Any] = {
        **{column: row.text(column) for column in ("description", "when_to_use", "content", "source")},
        "project": project_in(row, run.tally),
        "tags": values.tags(row["tags"]),
    }

    def can_be(name: str) -> bool:
        """Users of several hubs register one skill on each of them."""
        held = SKILLS.get(tx, name)
        return held is None or held.model_dump(include=set(fields)) == fields

    if name := recall(tx, origin):
        run.tally.known["skills"] += 1
        if (ours := SKILLS.get(tx, name)) and (
            skill := _updated(run, tx, origin, fields, ours, f"skill {name}")
        ):
            SKILLS.put(tx, name, skill.model_copy(update={"updated_at": updated_at}))
    else:
        name = next(filter(can_be, values.names_for(wanted)))
        SKILLS.put(
            tx, name, Skill(name=name, created_at=_moment(row, "created_at"), updated_at=updated_at, **fields)
        )
        _note_arrival(tx, origin, name, fields)
        run.tally.added["skills"] += 1
    if name != wanted:
        run.tally.renamed.append(RenamedOnImport(kind="skill", source_id=wanted, id=name))


def _notebooks(run: Run) -> Iterator[Row]:
    seen = set()
    for row in run.source.rows("notebooks"):
        seen.add(row.text("id"))
        yield row
    for entry in run.source.rows("notebook_entries"):
        if (name := entry.text("notebook_id")) not in seen:
            seen.add(name)
            run.tally.note(Odd.MISSING_NOTEBOOK, name)
            yield Row(id=name, created_at=entry["created_at"])


def _notebook(run: Run, tx: Writing, row: Row) -> tuple[str, str]:
    """Return its id at the source and here."""
    wanted = row.text("id")
    origin = origin_of("notebook", wanted, row.time("created_at"))
    fields: dict[str, Any] = {"project": project_in(row, run.tally), "title": row.text("title")}
    name = recall(tx, origin)
    (run.tally.known if name else run.tally.added)["notebooks"] += "row" in row
    if not name:
        name = next(name for name in values.names_for(wanted) if not NOTEBOOKS.get(tx, name))
        times = {column: _moment(row, column) for column in ("created_at", "updated_at")}
        save_notebook(tx, Notebook(id=name, **fields | times))
        _note_arrival(tx, origin, name, fields)
    elif not (ours := NOTEBOOKS.get(tx, name)) or ours.created_at != _moment(row, "created_at"):
        return wanted, ""
    elif notebook := _updated(run, tx, origin, fields, ours, f"notebook {name}"):
        save_notebook(tx, notebook)
    if name != wanted:
        run.tally.renamed.append(RenamedOnImport(kind="notebook", source_id=wanted, id=name))
    return wanted, name


def _entries(run: Run) -> Iterator[_Entry]:
    for row in run.source.rows("notebook_entries", "notebook_id, CAST(position AS INTEGER), rowid"):
        yield _Entry(row, run.plan.resolve(reference_in(row, "ref_id")) if row["kind"] == "ref" else None)


def _add_entries(run: Run, tx: Writing, group: tuple[str, list[_Entry]]) -> None:
    notebook_id, entries = group
    new = []
    for entry in entries:
        row, entry_id = entry.row, entry.row.text("id")
        origin = origin_of("entry", row.text("notebook_id"), entry_id, row.time("created_at"))
        status = row.text("status")
        fields: dict[str, Any] = {
            "prose": row.text("prose"),
            "status": status if status in get_args(TaskStatus) else "open",
        }
        target = _target(run, tx, entry)
        if known_as := recall(tx, origin):
            run.tally.known["notebook_entries"] += 1
            ours = ENTRIES.get(tx, known_as)
            if ours and (changed := _updated(run, tx, origin, fields, ours, f"entry {known_as}")):
                save_entry(tx, changed)
        elif not (notebook_id and target):
            run.tally.note(Odd.DELETED_HERE, entry_id)
        else:
            if not ids.can_be_kept(entry_id) or ENTRIES.record(tx, entry_id):
                entry_id = str(uuid.uuid4())
            _note_arrival(tx, origin, entry_id, fields)
            fields |= dict(target) | {"created_at": _moment(row, "created_at")}
            new.append(NotebookEntry(id=entry_id, notebook_id=notebook_id, **fields))
    if new:
        run.tally.added["notebook_entries"] += append_entries(tx, notebook_id, new)


def _target(run: Run, tx: Writing, entry: _Entry) -> NotebookTarget | None:
    """None if it points to something that was deleted here."""
    kind: Any = entry.row.text("kind") or "prose"
    if kind not in get_args(EntryKind):
        run.tally.note(Odd.UNKNOWN_ENTRY, entry.row.text("id"))
        kind = "prose"
    target = NotebookTarget(kind=kind, ref_id=entry.row.text("ref_id"))
    if entry.message:
        return (
            NotebookTarget(kind="ref", ref_id=entry.message.id)
            if message_by_id(tx, entry.message.id)
            else None
        )
    if target.room_id is not None and target.room_id in run.homes:
        if not (room := run.room_for(tx, target.room_id)):
            return None
        ref_id = room.id + target.ref_id.removeprefix(target.room_id)
        return NotebookTarget(kind=kind, ref_id=ref_id, target_uid=room.uid)
    if kind not in ("prose", "task"):
        run.tally.note(Odd.DEAD_ENTRY, entry.row.text("id"))
    return target
