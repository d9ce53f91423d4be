"""Outlines as records: one for the notebook and one for each entry, so that edits on two nodes both last."""

from collections.abc import Iterable

from council_node.base.errors import RecordNotFound
from council_node.core.records.table import Kind, field
from council_node.core.transaction import Reading, Where, Writing
from council_node.features.notebooks.model import Notebook, NotebookEntry, NotebookTarget
from council_node.features.notebooks.order import between
from council_node.rooms.model import Visibility

NOTEBOOKS = Kind("notebook", Notebook)
ENTRIES = Kind("notebook_entry", NotebookEntry)


def require_notebook(tx: Reading, notebook_id: str) -> Notebook:
    if notebook := NOTEBOOKS.get(tx, notebook_id):
        return notebook
    raise RecordNotFound(
        f"notebook {notebook_id!r}",
        "read_notebook(project) lists a project's notebooks, and edit_notebook(action='create') makes one.",
    )


def notebooks_for(tx: Reading, project: str) -> list[Notebook]:
    """The project's own, and those that serve every project."""
    return NOTEBOOKS.select(tx, Where.of(f"{field('project')} IN (?, '')", project))


def projects_with_notebooks(tx: Reading) -> set[str]:
    return {notebook.project for notebook in NOTEBOOKS.select(tx) if notebook.project}


def save_notebook(tx: Writing, notebook: Notebook) -> None:
    """Create it, or replace its details and keep its entries."""
    life = 0
    if existing := NOTEBOOKS.get(tx, notebook.id):
        life = existing.life
    elif tombstone := NOTEBOOKS.record(tx, notebook.id):
        life = tombstone.version.counter
    NOTEBOOKS.put(tx, notebook.id, notebook.model_copy(update={"life": life}))


def delete_notebook(tx: Writing, notebook: Notebook) -> None:
    for entry in entries_of(tx, notebook):
        ENTRIES.delete(tx, entry.id)
    NOTEBOOKS.delete(tx, notebook.id)


def entries_of(tx: Reading, notebook: Notebook) -> list[NotebookEntry]:
    where = Where.of(f"{field('notebook_id')} = ? AND {field('life')} >= ?", notebook.id, notebook.life)
    return sorted(ENTRIES.select(tx, where), key=lambda entry: entry.order)


def append_entries(tx: Writing, notebook_id: str, entries: Iterable[NotebookEntry]) -> int:
    """Add those whose ids were never used, in order, and return how many. Store their rooms first."""
    notebook = require_notebook(tx, notebook_id)
    order = max((entry.order for entry in entries_of(tx, notebook)), default=[])
    added = 0
    for entry in entries:
        if not ENTRIES.record(tx, entry.id):
            order = between(order, [])
            save_entry(tx, entry.model_copy(update={"order": order, "life": notebook.life}))
            added += 1
    return added


def save_entry(tx: Writing, entry: NotebookEntry) -> None:
    """One that points into a private room stays on this node, even after that room is gone."""
    visibility = visibility_of(tx, entry)
    ENTRIES.put(tx, entry.id, entry, local=None if visibility is None else visibility == "private")


def visibility_of(tx: Reading, target: NotebookTarget) -> Visibility | None:
    """That of the room which it points into, if the room is on this node."""
    visibility: Visibility | None = None
    if target.kind == "ref":
        sql = "SELECT r.visibility FROM messages m JOIN rooms r ON r.uid = m.room_uid WHERE m.id = ?"
        visibility = tx.value(sql, (target.ref_id,))
    elif target.target_uid:
        visibility = tx.value("SELECT visibility FROM rooms WHERE uid = ?", (target.target_uid,))
    elif target.room_id:
        visibility = tx.value("SELECT visibility FROM rooms WHERE id = ?", (target.room_id,))
    return visibility
