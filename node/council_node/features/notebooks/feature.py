"""Keeps each entry as private as the room that it points into, whenever that changes."""

from collections.abc import Iterable

from council_node.core.caller import SYSTEM
from council_node.core.database import Database
from council_node.core.feature import Feature
from council_node.core.records.hooks import ProjectRecords, RecordPrivacy
from council_node.core.records.model import RecordId
from council_node.core.records.table import field
from council_node.core.transaction import Reading, Where, Writing, json_list
from council_node.features.notebooks.model import NotebookEntry
from council_node.features.notebooks.table import ENTRIES, NOTEBOOKS, save_entry, visibility_of
from council_node.rooms.table import RELISTED


class EntryPrivacy(RecordPrivacy):
    events = frozenset({RELISTED, "message.moved"})

    async def update(self, database: Database, among: Iterable[RecordId] | None = None) -> list[RecordId]:
        keys = None if among is None else [it.key for it in among if it.kind == ENTRIES.name]
        misplaced = [entry.id for entry in await database.read(SYSTEM, lambda tx: _misplaced(tx, keys))]

        def save_again(tx: Writing) -> None:
            for entry in _misplaced(tx, misplaced):
                save_entry(tx, entry)

        if misplaced:
            await database.write(SYSTEM, save_again)
        return [RecordId(ENTRIES.name, key) for key in misplaced]


def _misplaced(tx: Reading, keys: list[str] | None) -> list[NotebookEntry]:
    found = []
    for reach, unfit in (("c.reach = 'shared'", "private"), ("c.reach != 'shared'", "public")):
        where = Where(reach, f"{field('ref_id')} != ''")
        where.given("c.key IN (SELECT value FROM json_each(?))", None if keys is None else json_list(keys))
        found += [entry for entry in ENTRIES.select(tx, where) if visibility_of(tx, entry) == unfit]
    return found


FEATURE = Feature(
    __package__, hooks=[EntryPrivacy(), ProjectRecords(NOTEBOOKS, lambda notebook: notebook.id)]
)
