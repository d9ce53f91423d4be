from council_gateway.render.document import Absence, Block, Document, renders
from council_gateway.render.text import count, name
from council_node.features.notebooks.operations.index import ListNotebooks, NotebookIndex, list_notebooks
from council_node.rooms.operations.related import ListRelatedRooms, RelatedRoomList, list_related_rooms

CUT = "There are more than these."


@renders(list_notebooks)
def _notebooks(index: NotebookIndex, args: ListNotebooks) -> Document:
    lines = [f"- Project {name(it.name)}: {count(it.rooms, 'room')}" for it in index.projects]
    lines += [
        f"- Outline {name(it.id)}: {it.done} of {count(it.tasks, 'task')} done" for it in index.notebooks
    ]
    return Document(["\n".join(lines) or Absence("No projects or outlines."), CUT if index.truncated else ""])


@renders(list_related_rooms)
def _related(found: RelatedRoomList, args: ListRelatedRooms) -> Document:
    lines = [
        Block(f"- {name(it.id)}: {', '.join(map(name, it.related_rooms))}", key=it.uid) for it in found.rooms
    ]
    return Document([*lines, CUT if found.truncated else ""] if lines else [Absence("No rooms are related.")])
