"""Bringing an earlier copy of the database up to date with what was erased, revoked and hidden since."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from council_node.base import clock
from council_node.core.audit.decisions import carry_audit_log
from council_node.core.caller import SYSTEM
from council_node.core.decisions.source import Source
from council_node.core.decisions.standing import carry_standing
from council_node.core.hooks import Hooks
from council_node.core.keys.decisions import carry_keys, carry_sign_outs
from council_node.core.purges.applying import apply_purges
from council_node.core.purges.decisions import carry_ledger
from council_node.core.transaction import Identity, Writing
from council_node.features.archives.decisions import carry_private_archives
from council_node.features.conversations.decisions import carry_followed_logs, carry_purged_conversations
from council_node.features.debates.decisions import carry_purged_turns
from council_node.features.huddles.decisions import carry_seats
from council_node.features.matters.decisions import carry_followed_files
from council_node.features.slack.decisions import carry_unlinking
from council_node.rooms.decisions import carry_room_privacy
from council_node.rooms.messages.decisions import carry_hiding_moves, infer_purged_revisions, recall_purges
from council_node.store import Transaction, capture

Carrier = Callable[[Writing, Source], None]

PURGES: list[Carrier] = [
    carry_ledger,
    recall_purges,
    infer_purged_revisions,
    carry_purged_conversations,
    carry_purged_turns,
]
RESTRICTIONS: list[Carrier] = [
    carry_audit_log,
    carry_keys,
    carry_sign_outs,
    carry_seats,
    carry_room_privacy,
    carry_hiding_moves,
    carry_private_archives,
    carry_unlinking,
    carry_followed_logs,
    carry_followed_files,
]


def carry_purges(tx: Writing, source: Source) -> None:
    carry_standing(tx, source)
    for carry in PURGES:
        carry(tx, source)
    apply_purges(tx)


def carry_decisions(tx: Writing, source: Source) -> None:
    carry_purges(tx, source)
    for carry in RESTRICTIONS:
        carry(tx, source)


@contextmanager
def writing_to(db: sqlite3.Connection, hooks: Hooks) -> Iterator[Writing]:
    """One transaction on a file that no node runs on. No mirror follows it, so nothing is noted or fenced."""
    capture.install(db)
    with db:
        db.execute("BEGIN IMMEDIATE")
        node_id = Source(db).meta("node_id") or ""
        with capture.unlogged(db):
            yield Writing(Transaction(db, clock.now()), SYSTEM, Identity(node_id, node_id), hooks)
