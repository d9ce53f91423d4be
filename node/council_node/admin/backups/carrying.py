"""Bringing an earlier copy of the database up to date with what was erased, revoked and hidden since."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from council_node.base import clock
from council_node.core.audit.decisions import carry_audit_log
from council_node.core.caller import SYSTEM
from council_node.core.decisions.carrier import carry_stage
from council_node.core.decisions.source import Source
from council_node.core.decisions.stored import carry_stored_decisions
from council_node.core.hooks import Hooks
from council_node.core.keys.decisions import carry_keys, carry_sign_outs
from council_node.core.purges.applying import apply_purges
from council_node.core.purges.decisions import carry_ledger
from council_node.core.transaction import Identity, Writing
from council_node.store import Transaction, capture


def carry_purges(tx: Writing, source: Source) -> None:
    carry_stored_decisions(tx, source)
    carry_ledger(tx, source)
    carry_stage(tx, source, "purges")
    apply_purges(tx)


def carry_decisions(tx: Writing, source: Source) -> None:
    carry_purges(tx, source)
    carry_audit_log(tx, source)
    carry_keys(tx, source)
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
