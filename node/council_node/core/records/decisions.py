from collections.abc import Iterable

from council_node.core.decisions.source import Source
from council_node.core.records.model import Record, RecordId
from council_node.core.records.table import MERGED, load_record, store_record, version_of
from council_node.core.transaction import Writing


def records_in(source: Source, kinds: str) -> list[Record]:
    """Those whose kind matches a GLOB pattern. The index is not asked, since it may be what is damaged."""
    rows = source.rows("SELECT * FROM records NOT INDEXED WHERE kind GLOB ?", (kinds,))
    return [Record(RecordId(it["kind"], it["key"]), version_of(it), it["body"], it["reach"]) for it in rows]


def keep_newer(tx: Writing, records: Iterable[Record]) -> None:
    for record in records:
        held = load_record(tx, record.id)
        if held is None or record.version > held.version:
            store_record(tx, record, held, MERGED)
