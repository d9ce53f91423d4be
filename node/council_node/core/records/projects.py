"""Records that belong to a project follow it when it is renamed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from council_node.core.records.table import Kind, field
from council_node.core.transaction import Where, Writing


@dataclass(frozen=True)
class ProjectRecords:
    """A hook: the records of this kind have a `project`."""

    kind: Kind[Any]
    key_of: Callable[[Any], str]


def rename_project_in_records(tx: Writing, old: str, new: str) -> None:
    for records in tx.hooks(ProjectRecords):
        for record in records.kind.select(tx, Where.of(f"{field('project')} = ?", old)):
            records.kind.put(tx, records.key_of(record), record.model_copy(update={"project": new}))
