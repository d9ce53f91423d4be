"""How a feature's records follow the privacy of rooms and the names of projects."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from council_node.core.database import Database
from council_node.core.records.model import RecordId
from council_node.core.records.table import Kind, field
from council_node.core.transaction import Where, Writing


class RecordPrivacy:
    """A hook, which the publisher calls before it hands records to the mesh."""

    # The kinds of event after which any of the records may be more private than it was, or less.
    events: frozenset[str] = frozenset()

    async def update(self, database: Database, among: Iterable[RecordId] | None = None) -> list[RecordId]:
        """Withdraw the records that have become private, share those that no longer are, and list both."""
        return []


@dataclass(frozen=True)
class ProjectRecords:
    """A hook: the records of this kind have a `project`."""

    kind: Kind[Any]
    key_of: Callable[[Any], str]


def rename_project_in_records(tx: Writing, old: str, new: str) -> None:
    for records in tx.hooks(ProjectRecords):
        for record in records.kind.select(tx, Where.of(f"{field('project')} = ?", old)):
            records.kind.put(tx, records.key_of(record), record.model_copy(update={"project": new}))
