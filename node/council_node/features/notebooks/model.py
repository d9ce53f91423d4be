from datetime import datetime
from typing import Literal

from council_node.base.model import Model

EntryKind = Literal["prose", "ref", "query_ref", "task", "room_ref"]
TaskStatus = Literal["open", "doing", "done"]


class Notebook(Model):
    id: str
    # Empty for a notebook that serves every project.
    project: str = ""
    title: str = ""
    created_at: datetime
    updated_at: datetime
    # A generation number. It rises when a deleted notebook's id is used again, so the old entries stay gone.
    life: int = 0


class NotebookTarget(Model):
    """What an entry points at. It holds no text of it."""

    kind: EntryKind
    # A message's id, a room's id, or "room:type".
    ref_id: str = ""
    # Tells the room from another of the same name.
    target_uid: str | None = None

    @property
    def room_id(self) -> str | None:
        if self.kind == "query_ref":
            return self.ref_id.rpartition(":")[0]
        return self.ref_id if self.kind == "room_ref" else None

    @property
    def identity(self) -> tuple[str, str, str | None]:
        """Equal for two that point at the same thing, whatever its room was called at the time."""
        name = self.room_id if self.target_uid else None
        return self.kind, self.ref_id.removeprefix(name or ""), self.target_uid


class NotebookEntry(NotebookTarget):
    id: str
    notebook_id: str
    prose: str = ""
    status: TaskStatus = "open"
    created_at: datetime
    order: list[int] = []
    life: int = 0
