import re

from council_gateway.render.document import Absence, Block, Document, renders
from council_gateway.render.parts import THERE_ARE_MORE, Style, message_text, on_node
from council_gateway.render.text import count, inline, name, quoted
from council_node.features.notebooks.model import Notebook
from council_node.features.notebooks.operations.edit import (
    AddedEntry,
    EditNotebook,
    NotebookEdited,
    edit_notebook,
)
from council_node.features.notebooks.operations.index import NotebookIndex, list_notebooks
from council_node.features.notebooks.operations.read import NotebookReading, ReadNotebook, read_notebook
from council_node.features.notebooks.outline import Outline, OutlineEntry
from council_node.features.notebooks.timeline import Timeline, TimelineEntry

_DONE = {
    "update": "updated",
    "start": "started",
    "check": "checked off",
    "uncheck": "reopened",
    "move": "moved",
    "remove": "removed",
}
_GROUP_TITLES = {
    "doing": "## Tasks in progress",
    "open": "## Open tasks",
    "done": "## Finished tasks",
    "unfinished": "## Unfinished rooms",
    "resolved": "## Resolved rooms",
}
_BOXES = {"open": "[ ]", "doing": "[~]", "done": "[x]"}
# A heading, or a fenced block, in which a "#" begins none.
_HEADING = re.compile(r"^ {0,3}(?:(```|~~~)(?s:.*?)(?:^ {0,3}\1|\Z)|(#{1,6})[ \t].*)", re.MULTILINE)


@renders(edit_notebook)
def _edited(result: NotebookEdited, args: EditNotebook) -> Document | str:
    notebook = f"notebook {name(result.notebook_id)}"
    if args.action == "create":
        return f"Created {notebook}."
    if args.action == "delete":
        return f"Deleted {notebook} and its entries. The messages and rooms that they named are untouched."
    if args.action != "add":
        return f"Entry {name(result.entry_id or '')} {_DONE[args.action]} in {notebook}."
    if not args.ref_ids:
        return _added(result.added[0], notebook)
    new = sum(entry.new for entry in result.added)
    tally = f"{new} added, {len(result.added) - new} skipped, {len(result.failures)} failed."
    return Document([tally, *(f"- {_added(entry, notebook)}" for entry in result.added)])


def _added(entry: AddedEntry, notebook: str) -> str:
    text = f"Entry {name(entry.entry_id)} {'added to' if entry.new else 'was already in'} {notebook}."
    return text + (" It points into a private room, so it stays on this node." if entry.private else "")


@renders(read_notebook)
def _notebook(result: NotebookReading, args: ReadNotebook) -> Document:
    if result.outline:
        return _outline(result.outline, args)
    assert result.timeline
    return _timeline(result.timeline, args)


def _timeline(timeline: Timeline, args: ReadNotebook) -> Document:
    style = Style(room=True, node=args.cluster_wide, link_commits=True)
    blocks: list[Block | str] = [] if args.page else [f"# Timeline of {name(args.project or '')}"]
    if timeline.limited:
        blocks.append(f"These are the newest {args.limit}. For older ones, raise limit or pass until.")
    # A later page starts with a message, so that it gets on even if the message alone fills it.
    day = timeline.entries[0].created_at.date() if args.page and timeline.entries else None
    for entry in timeline.entries:
        if day != (day := entry.created_at.date()):
            blocks.append(Block(f"## {day}", resume=entry.page))
        facts, counts = {"latest_message_id": entry.id}, {"entry_count": 1}
        blocks.append(Block(_timeline_entry(entry, style), entry.id, entry.page, facts, counts))
    if not timeline.entries:
        blocks.append(Absence("No new entries." if args.after_id else "No entries."))
    if timeline.notebooks:
        blocks += ["## Notebooks", *map(_listed, timeline.notebooks)]
    return Document(blocks)


def _timeline_entry(entry: TimelineEntry, style: Style) -> str:
    links = ", ".join(f"{link.relation} #{inline(link.to_id)}" for link in entry.links)
    return message_text(entry, style) + (f"\n\nLinks: {links}" if links else "")


def _listed(notebook: Notebook) -> str:
    return f"- {_label(notebook)}{'' if notebook.project else ' (all projects)'}"


def _label(notebook: Notebook) -> str:
    return name(notebook.id) + (f": {inline(notebook.title)}" if notebook.title else "")


def _outline(outline: Outline, args: ReadNotebook) -> Document:
    notebook = outline.notebook
    scope = f"Project {name(notebook.project)}" if notebook.project else "All projects"
    about = Block(f"{scope}, {count(outline.total, 'entry', 'entries')}.", key="about")
    blocks: list[Block | str] = [] if args.page else [f"# Notebook {_label(notebook)}", about]
    group = "body"
    for entry in outline.entries:
        if group != (group := entry.group):
            blocks.append(_GROUP_TITLES[group])
        blocks.append(Block(_entry(entry, args), key=entry.id))
    return Document(blocks or ["No more entries."])


def _entry(entry: OutlineEntry, args: ReadNotebook) -> str:
    tag = f"*(entry {inline(entry.id)})*" + (" · on this node only" if entry.private else "")
    if entry.kind == "prose":
        return f"{tag}\n{quoted(_headings(entry.prose, args.level) if args.level > 0 else entry.prose)}"
    if entry.kind == "task":
        return f"- {_BOXES[entry.group]} {inline(entry.prose)} {tag}"
    if entry.kind == "room_ref":
        return f"- {_room(entry, node=args.cluster_wide)} {tag}"
    if entry.kind == "query_ref":
        tag += f" · newest of {name(entry.ref_id)}"
    if entry.message:
        style = Style(room=True, node=args.cluster_wide, link_commits=True, first_line=args.level > 0)
        return f"{tag}\n{message_text(entry.message, style)}"
    if entry.kind == "ref":
        return f"{tag}\n{_missing(f'Message #{inline(entry.ref_id)}')}"
    return f"{tag}\n{'No such message yet.' if entry.room else _missing('That room')}"


def _room(entry: OutlineEntry, *, node: bool) -> str:
    room, latest = entry.room, entry.message
    if not room:
        return _missing(f"Room {name(entry.ref_id)}")
    parts = [
        f"**{name(room.id)}**{on_node(room.node, node)} ({room.status})",
        inline(room.topic),
        f"latest {latest.message_type}: {inline(latest.content)}" if latest else "",
    ]
    return " · ".join(filter(None, parts))


def _missing(subject: str) -> str:
    return f"Warning: {subject} is gone, or on a node that did not answer."


def _headings(prose: str, level: int) -> str:
    kept = [found[0] for found in _HEADING.finditer(prose) if found[2] and len(found[2]) <= level]
    return "\n".join(kept) or prose.strip().partition("\n")[0]


@renders(list_notebooks)
def _notebooks(index: NotebookIndex) -> Document:
    lines = [f"- Project {name(it.name)}: {count(it.rooms, 'room')}" for it in index.projects]
    lines += [
        f"- Outline {name(it.id)}: {it.done} of {count(it.tasks, 'task')} done" for it in index.notebooks
    ]
    return Document(
        ["\n".join(lines) or Absence("No projects or outlines."), THERE_ARE_MORE if index.truncated else ""]
    )
