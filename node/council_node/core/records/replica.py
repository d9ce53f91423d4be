"""This node's records as peers see them, and how two nodes find where they differ.

Records fall into buckets, each with a fingerprint of the versions in it. Nodes compare fingerprints, list
their versions in the buckets that differ, and send what the other lacks. Nothing is remembered about a
peer, so a node that is new, or restored from a backup, is no special case.
"""

from collections.abc import Iterable, Mapping, Sequence

from council_node.core.records.model import BUCKETS, Record, RecordId, Version
from council_node.core.records.table import MERGED, load_record, store_record, version_of
from council_node.core.transaction import Reading, Writing, json_list

Versions = Mapping[RecordId, Version]

PARCEL_RECORDS = 500
PARCEL_CHARACTERS = 1_000_000


def fingerprints(tx: Reading) -> list[int]:
    stored = {row["bucket"]: row["fingerprint"] for row in tx.rows("SELECT * FROM record_buckets")}
    return [stored.get(bucket, 0) for bucket in range(BUCKETS)]


def versions_in(tx: Reading, buckets: Iterable[int]) -> Versions:
    rows = tx.rows(
        """SELECT kind, key, final, counter, node FROM records
           WHERE bucket IN (SELECT value FROM json_each(?)) AND reach != 'local'""",
        (json_list(buckets),),
    )
    return {RecordId(row["kind"], row["key"]): version_of(row) for row in rows}


def ahead(ours: Versions, theirs: Versions) -> list[RecordId]:
    return [it for it, version in ours.items() if it not in theirs or version > theirs[it]]


def parcel(tx: Reading, ids: Sequence[RecordId]) -> tuple[list[Record], Sequence[RecordId]]:
    """As many of these as one message should hold, in the form that may leave this node, and the rest."""
    records: list[Record] = []
    characters = 0
    for index, record_id in enumerate(ids):
        if len(records) >= PARCEL_RECORDS or characters >= PARCEL_CHARACTERS:
            return records, ids[index:]
        if (held := load_record(tx, record_id)) and held.reach != "local":
            body = held.body if held.reach == "shared" else None
            records.append(Record(held.id, held.version, body))
            characters += len(body or "")
    return records, []


def merge(tx: Writing, records: Iterable[Record]) -> None:
    """Keep those that beat what is here. Kinds that this release does not know are kept and passed on."""
    for record in records:
        held = load_record(tx, record.id)
        if held and held.version >= record.version and held.reach != "local":
            continue
        if held and held.reach == "local" and not record.version.final:
            # A peer has a record of the same key. Ours stays, and takes that one back.
            counter = max(held.version.counter, record.version.counter + 1)
            record = held._replace(version=held.version._replace(counter=counter), reach="withdrawn")
        store_record(tx, record, held, MERGED)
