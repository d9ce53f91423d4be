"""Reading an outline: its entries in the order in which they are shown, with what they point at."""

from council_node.base.model import Model
from council_node.core.batches import page_of
from council_node.core.context import Context
from council_node.core.transaction import Reading
from council_node.features.notebooks.model import (
    EntryKind,
    Notebook,
    NotebookEntry,
    NotebookTarget,
    TaskStatus,
)
from council_node.features.notebooks.table import ENTRIES, entries_of, require_notebook
from council_node.features.notebooks.targets import FoundTarget, find_targets
from council_node.rooms.messages.model import Message
from council_node.rooms.model import Room

# In the order in which they are shown. Prose, messages and queries make up the first.
GROUPS = ("body", "doing", "open", "done", "unfinished", "resolved")
# What a message counts for in a page, which is filled before the messages are fetched.
MESSAGE_CHARACTERS = 2000


class OutlineEntry(Model):
    id: str
    kind: EntryKind
    # body; doing, open or done for a task; unfinished or resolved for a room.
    group: str
    ref_id: str = ""
    prose: str = ""
    status: TaskStatus | None = None
    # Whether it is kept to this node, because it points into a private room.
    private: bool = False
    # What it points at now. A room comes with the start of its newest decision or action.
    room: Room | None = None
    message: Message | None = None


class Outline(Model):
    notebook: Notebook
    entries: list[OutlineEntry]
    total: int


async def read_outline(ctx: Context, notebook_id: str, page: str | None) -> tuple[Outline, str | None]:
    def load(tx: Reading) -> tuple[Notebook, list[NotebookEntry], list[str]]:
        notebook = require_notebook(tx, notebook_id)
        entries = entries_of(tx, notebook)
        return notebook, entries, [entry.id for entry in entries if ENTRIES.is_local(tx, entry.id)]

    notebook, entries, private = await ctx.read(load)
    # A room's status decides where it is shown, so all of them are needed before the page is known.
    seen = await find_targets(ctx, _targets(entries, "room_ref"), private)
    entries.sort(key=lambda entry: GROUPS.index(_group(entry, seen.get(entry.id))))
    taken, next_page = page_of(entries, page, lambda it: MESSAGE_CHARACTERS if it.ref_id else len(it.prose))
    seen |= await find_targets(ctx, _targets(taken, "ref", "query_ref"), private)
    shown = [_shown(entry, seen.get(entry.id), entry.id in private) for entry in taken]
    return Outline(notebook=notebook, entries=shown, total=len(entries)), next_page


def _targets(entries: list[NotebookEntry], *kinds: EntryKind) -> dict[str, NotebookTarget]:
    return {
        entry.id: NotebookTarget(kind=entry.kind, ref_id=entry.ref_id, target_uid=entry.target_uid)
        for entry in entries
        if entry.kind in kinds
    }


def _group(entry: NotebookEntry, seen: FoundTarget | None) -> str:
    if entry.kind == "room_ref":
        return "resolved" if seen and seen.room and seen.room.status == "resolved" else "unfinished"
    return entry.status if entry.kind == "task" else "body"


def _current_ref(entry: NotebookEntry, seen: FoundTarget | None) -> str:
    """Its room may have been renamed since the entry was made."""
    if seen and seen.room and entry.room_id:
        return seen.room.id + entry.ref_id.removeprefix(entry.room_id)
    return entry.ref_id


def _shown(entry: NotebookEntry, seen: FoundTarget | None, private: bool) -> OutlineEntry:
    return OutlineEntry(
        id=entry.id,
        kind=entry.kind,
        group=_group(entry, seen),
        ref_id=_current_ref(entry, seen),
        prose=entry.prose,
        status=entry.status if entry.kind == "task" else None,
        private=private,
        room=seen.room if seen else None,
        message=seen.message if seen else None,
    )
