import asyncio
from typing import Literal

from council_node.base import clock
from council_node.base.errors import Conflict, InvalidArgument, NotFound
from council_node.base.model import Failure, Model, Result
from council_node.core.arguments import Body, Name, Project, Text, Write
from council_node.core.audit import table as audit
from council_node.core.batches import distinct, outcome_of, sort_out
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.operation import step, tool
from council_node.core.transaction import Writing
from council_node.features.notebooks.model import (
    EntryKind,
    Notebook,
    NotebookEntry,
    NotebookTarget,
    TaskStatus,
)
from council_node.features.notebooks.order import between
from council_node.features.notebooks.table import (
    ENTRIES,
    NOTEBOOKS,
    delete_notebook,
    entries_of,
    require_notebook,
    save_entry,
    save_notebook,
)
from council_node.features.notebooks.targets import locate

Action = Literal["create", "delete", "add", "update", "start", "check", "uncheck", "move", "remove"]

_WRITTEN_KINDS = ("prose", "task")
_STATUS_AFTER: dict[Action, TaskStatus] = {"start": "doing", "check": "done", "uncheck": "open"}


class EditNotebook(Write):
    action: Action
    notebook_id: Name | None = None
    project: Project | None = None
    title: Text = ""
    entry_id: Name | None = None
    kind: EntryKind | None = None
    ref_id: Text | None = None
    """Message id, room id, or room:type."""
    ref_ids: list[Text] = []
    prose: Body = ""
    after_entry_id: Name | None = None


class ApplyEdit(EditNotebook):
    # What an `add` adds, once its references have been found.
    targets: list[NotebookTarget] = []


class AddedEntry(Model):
    entry_id: str
    # False if the notebook already had an entry for the same thing, which this is.
    new: bool
    # Whether it is kept to this node, because it points into a private room.
    private: bool = False


class NotebookEdited(Result):
    notebook_id: str
    # The entry that was changed, or the first that was added.
    entry_id: str | None = None
    added: list[AddedEntry] = []
    failures: list[Failure] = []


@step()
def apply_notebook_edit(tx: Writing, args: ApplyEdit) -> NotebookEdited:
    if args.action in ("create", "delete", "add"):
        notebook_id = _needed(args, "notebook_id")
        if args.action == "add":
            added = _add(tx, require_notebook(tx, notebook_id), args)
            first = added[0].entry_id if added else None
            return NotebookEdited(notebook_id=notebook_id, entry_id=first, added=added)
        if args.action == "create":
            _create(tx, notebook_id, args)
        else:
            tx.caller.require(Access.MANAGE, "Deleting a notebook")
            audit.record(tx, "delete_notebook", notebook_id)
            delete_notebook(tx, require_notebook(tx, notebook_id))
        return NotebookEdited(notebook_id=notebook_id)
    notebook, entry = _require_entry(tx, _needed(args, "entry_id"))
    if args.action == "remove":
        ENTRIES.delete(tx, entry.id)
    else:
        save_entry(tx, entry.model_copy(update=_changes(tx, notebook, entry, args)))
    return NotebookEdited(notebook_id=notebook.id, entry_id=entry.id)


@tool(
    Access.WRITE_SHARED,
    "hub",
    destructive=True,
    examples=[
        {"action": "create", "notebook_id": "shop", "project": "shop", "title": "The road to launch"},
        {"action": "add", "notebook_id": "current-work", "ref_ids": ["5f3a9c1e", "8b27d4f0"]},
        {"action": "add", "notebook_id": "current-work", "kind": "room_ref", "ref_id": "billing-retries"},
        {"action": "add", "notebook_id": "current-work", "kind": "task", "prose": "Remove sessions"},
    ],
)
async def edit_notebook(ctx: Context, args: EditNotebook) -> NotebookEdited:
    """Keep an outline of prose, tasks and live references to messages and rooms. Create it, then add."""
    targets: list[NotebookTarget] = []
    failures: list[Failure] = []
    if args.action == "add":
        _needed(args, "notebook_id")
        targets, failures = await _targets(ctx, args)
    edited = await ctx.call(apply_notebook_edit, ApplyEdit(**dict(args), targets=targets))
    return edited.model_copy(update={"failures": failures})


async def _targets(ctx: Context, args: EditNotebook) -> tuple[list[NotebookTarget], list[Failure]]:
    if args.ref_ids and args.ref_id:
        raise InvalidArgument("Give ref_id or ref_ids, not both.")
    references = distinct(it.strip() for it in args.ref_ids or [args.ref_id or ""])
    kind = args.kind or ("ref" if references else "prose")
    if kind in _WRITTEN_KINDS:
        if references:
            raise InvalidArgument(f"An entry of kind {kind!r} takes prose, and no ref_id or ref_ids.")
        _needed(args, "prose")
        return [NotebookTarget(kind=kind)], []
    if args.prose or not references:
        raise InvalidArgument(
            f"An entry of kind {kind!r} takes ref_id or ref_ids, and no prose. Add prose as an entry of its own."
        )
    if not args.ref_ids:
        return [await locate(ctx, kind, references[0])], []
    located = await asyncio.gather(*(outcome_of(locate(ctx, kind, it)) for it in references))
    return sort_out(references, located)


def _create(tx: Writing, notebook_id: str, args: EditNotebook) -> None:
    if NOTEBOOKS.get(tx, notebook_id):
        raise Conflict(f"Notebook {notebook_id!r} already exists. Add to it, or choose another id.")
    now = clock.to_datetime(tx.now)
    save_notebook(
        tx,
        Notebook(
            id=notebook_id, project=args.project or "", title=args.title, created_at=now, updated_at=now
        ),
    )


def _add(tx: Writing, notebook: Notebook, args: ApplyEdit) -> list[AddedEntry]:
    entries = entries_of(tx, notebook)
    low, high = (entries[-1].order if entries else []), list[int]()
    if args.after_entry_id:
        low, high = _gap_after(entries, args.after_entry_id)
    existing = {it.identity: it.id for it in entries if it.ref_id}
    added = []
    for target in args.targets:
        same = target.identity
        entry_id = existing.get(same) or tx.new_id(notebook.id)
        # An id that follows from a request id is already here if another node applied that request.
        if new := not ENTRIES.record(tx, entry_id):
            low = between(low, high)
            entry = NotebookEntry(
                **dict(target),
                id=entry_id,
                notebook_id=notebook.id,
                prose=args.prose,
                created_at=clock.to_datetime(tx.now),
                order=low,
                life=notebook.life,
            )
            save_entry(tx, entry)
            existing[same] = entry_id
        added.append(AddedEntry(entry_id=entry_id, new=new, private=ENTRIES.is_local(tx, entry_id)))
    return added


def _changes(tx: Writing, notebook: Notebook, entry: NotebookEntry, args: EditNotebook) -> dict[str, object]:
    if args.action == "move":
        if args.after_entry_id == entry.id:
            raise InvalidArgument("An entry cannot be moved after itself.", parameter="after_entry_id")
        others = [other for other in entries_of(tx, notebook) if other.id != entry.id]
        return {"order": between(*_gap_after(others, args.after_entry_id))}
    if args.action == "update":
        if entry.kind not in _WRITTEN_KINDS:
            raise InvalidArgument(f"Only prose and tasks can be updated, and this entry is a {entry.kind}.")
        return {"prose": _needed(args, "prose")}
    if entry.kind != "task":
        raise InvalidArgument(f"Action {args.action!r} is for tasks, and this entry is {entry.kind!r}.")
    return {"status": _STATUS_AFTER[args.action]}


def _gap_after(entries: list[NotebookEntry], entry_id: str | None) -> tuple[list[int], list[int]]:
    """The order keys on either side of the place after an entry, or of the top."""
    low = next((entry.order for entry in entries if entry.id == entry_id), [])
    if entry_id and not low:
        raise NotFound(f"after_entry_id {entry_id!r} is no entry of this notebook. Read it for their ids.")
    return low, next((entry.order for entry in entries if entry.order > low), [])


def _require_entry(tx: Writing, entry_id: str) -> tuple[Notebook, NotebookEntry]:
    entry = ENTRIES.get(tx, entry_id)
    if entry and (notebook := NOTEBOOKS.get(tx, entry.notebook_id)) and entry.life >= notebook.life:
        return notebook, entry
    raise NotFound(f"Entry {entry_id!r} not found. read_notebook(notebook_id) shows each entry's full id.")


def _needed(args: EditNotebook, parameter: str) -> str:
    value: str = getattr(args, parameter) or ""
    if not value.strip():
        raise InvalidArgument(f"Action {args.action!r} needs {parameter}.", parameter=parameter)
    return value
