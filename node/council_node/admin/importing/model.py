from datetime import datetime
from typing import Literal

from council_node.base.model import Model, Result

ImportState = Literal["none", "running", "done", "failed"]


class ImportCount(Model):
    """The rows of one of the source's tables. Those neither added nor known are among the oddities."""

    found: int = 0
    added: int = 0
    # Brought in by an earlier import, whatever has become of them since.
    known: int = 0


class ImportOddity(Model):
    """One kind of thing that could not be taken as it stood."""

    kind: str
    # What was found, and what was done about it.
    description: str
    count: int
    # Ids and names of the first few, never a message's text.
    examples: list[str]


class RenamedOnImport(Model):
    kind: Literal["room", "archive", "notebook", "skill"]
    source_id: str
    id: str


class ImportReport(Result):
    state: ImportState
    source: str = ""
    started_at: datetime | None = None
    # What a running import is doing, and how far into that it is.
    stage: str = ""
    done: int = 0
    total: int = 0
    # By the source's table names, and `archives`.
    counts: dict[str, ImportCount] = {}
    renamed: list[RenamedOnImport] = []
    oddities: list[ImportOddity] = []
    error: str | None = None
