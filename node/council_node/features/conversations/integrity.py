"""Lets the word index of conversations be checked and rebuilt."""

import sqlite3

from council_node.core.integrity import WordIndex
from council_node.features.conversations.storing import INDEX_RECORD, index_rows
from council_node.features.conversations.words import record_scope


class RecordWordIndex(WordIndex):
    table, covered, scope = "conversation_words", "conversation_records", record_scope("", "")

    def fill(self, db: sqlite3.Connection) -> None:
        db.executemany(INDEX_RECORD, index_rows(db))
