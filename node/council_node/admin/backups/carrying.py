"""Bringing an earlier copy of the database up to date with what was erased, revoked and hidden since."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from council_node.base import clock
from council_node.core.caller import SYSTEM
from council_node.core.decisions import Source, carry_stage, carry_stored_decisions
from council_node.core.hooks import Hooks
from council_node.core.keys.model import node_key_entry
from council_node.core.keys.table import KEYS
from council_node.core.purges import PREFIX, apply_purges
from council_node.core.records.model import Record, RecordId
from council_node.core.records.table import MERGED, load_record, store_record, version_of
from council_node.core.transaction import Identity, Writing, json_list
from council_node.store import Transaction, capture


def carry_purges(tx: Writing, source: Source) -> None:
    carry_stored_decisions(tx, source)
    keep_newer(tx, records_in(source, f"{PREFIX}*"))  # The ledgers of purges.
    carry_stage(tx, source, "purges")
    apply_purges(tx)


def carry_decisions(tx: Writing, source: Source) -> None:
    carry_purges(tx, source)
    carry_audit_log(tx, source)
    carry_keys(tx, source)
    carry_node_key(tx, source)
    carry_sign_outs(tx, source)
    carry_stage(tx, source, "access")
    carry_stage(tx, source, "privacy")


@contextmanager
def writing_to(db: sqlite3.Connection, hooks: Hooks) -> Iterator[Writing]:
    """One transaction on a file that no node runs on. No mirror follows it, so nothing is noted or fenced."""
    capture.install(db)
    with db:
        db.execute("BEGIN IMMEDIATE")
        node_id = Source(db).meta("node_id") or ""
        with capture.unlogged(db):
            yield Writing(Transaction(db, clock.now()), SYSTEM, Identity(node_id, node_id), hooks)


def records_in(source: Source, kinds: str) -> list[Record]:
    """Those whose kind matches a GLOB pattern. The index is not asked, since it may be what is damaged."""
    rows = source.rows("SELECT * FROM records NOT INDEXED WHERE kind GLOB ?", (kinds,))
    return [Record(RecordId(it["kind"], it["key"]), version_of(it), it["body"], it["reach"]) for it in rows]


def keep_newer(tx: Writing, records: Iterable[Record]) -> None:
    for record in records:
        held = load_record(tx, record.id)
        if held is None or record.version > held.version:
            store_record(tx, record, held, MERGED)


def carry_audit_log(tx: Writing, source: Source) -> None:
    if source.is_of(tx):
        later = source.rows(
            "SELECT at, actor, action, subject FROM audit WHERE at > ? ORDER BY seq",
            (tx.value("SELECT coalesce(max(at), 0) FROM audit"),),
        )
        tx.db.executemany("INSERT INTO audit (at, actor, action, subject) VALUES (?, ?, ?, ?)", later)


def carry_keys(tx: Writing, source: Source) -> None:
    """New keys come too, or a rotation would leave its holder with none."""
    keys = records_in(source, KEYS.name)
    privileges = source.rows("SELECT key_id, private_rooms FROM key_privileges")
    if not source.is_of(tx):
        keys, privileges = [key for key in keys if key.version.final and KEYS.record(tx, key.id.key)], []
    keep_newer(tx, keys)
    # Grants that could not be read were not taken away.
    tx.db.executemany(
        "DELETE FROM key_privileges WHERE key_id = ?",
        [(key.id.key,) for key in keys if key.version.final or not source.fault],
    )
    tx.db.executemany("REPLACE INTO key_privileges VALUES (?, ?)", privileges)


def carry_node_key(tx: Writing, source: Source) -> None:
    """Peers have pinned it, and the backup may be older than it."""
    if seed := source.meta(entry := node_key_entry(tx.node.id)):
        tx.set_meta(entry, seed)


def carry_sign_outs(tx: Writing, source: Source) -> None:
    """A browser stays signed in only if it is known to have been."""
    live = json_list(pass_id for (pass_id,) in source.rows("SELECT id FROM passes"))
    tx.execute("DELETE FROM passes WHERE id NOT IN (SELECT value FROM json_each(?))", (live,))
