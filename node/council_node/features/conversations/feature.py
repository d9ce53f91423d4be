"""Who may see the archive, how its word index is rebuilt, and what of it outlasts a restore."""

import sqlite3

from council_node.core.decisions import Carrier, Source
from council_node.core.feature import Feature
from council_node.core.integrity import WordIndex
from council_node.core.purges import Eraser, LocalLedger
from council_node.core.transaction import Writing
from council_node.core.visibility import Condition
from council_node.features.conversations.search import RECORD_CORPUS
from council_node.features.conversations.storing import (
    INDEX_RECORD,
    PURGED,
    erase_purged_conversations,
    index_rows,
)
from council_node.features.conversations.syncer import Syncer
from council_node.features.conversations.words import record_scope

# Agents' past conversations are as private as a private room, and no key is granted one alone.
VISIBLE_CONVERSATIONS = Condition("conversations", lambda sight, _: "1" if sight.sees_whole_node else "0")


class RecordWordIndex(WordIndex):
    table, covered, scope = "conversation_words", "conversation_records", record_scope("", "")

    def fill(self, db: sqlite3.Connection) -> None:
        db.executemany(INDEX_RECORD, index_rows(db))


def carry_purged_conversations(tx: Writing, source: Source) -> None:
    purged = source.rows("SELECT id FROM purged_conversations")
    tx.db.executemany("INSERT OR IGNORE INTO purged_conversations VALUES (?)", purged)


def carry_followed_logs(tx: Writing, source: Source) -> None:
    """Logs that the operator stopped following are not read again."""
    if source.is_of(tx):
        tx.execute("DELETE FROM conversation_sources")
        followed = source.rows("SELECT agent, path FROM conversation_sources")
        tx.db.executemany("INSERT INTO conversation_sources VALUES (?, ?)", followed)


FEATURE = Feature(
    __package__,
    hooks=[
        LocalLedger("purged_conversations", PURGED),
        RecordWordIndex(),
        RECORD_CORPUS,
        VISIBLE_CONVERSATIONS,
        Eraser(erase_purged_conversations),
        Carrier("purges", carry_purged_conversations),
        Carrier("privacy", carry_followed_logs),
    ],
    services=[Syncer],
    jobs=[Syncer.keep_refreshing],
)
