"""Lets the word index of messages be checked, rebuilt, and kept for copies of rooms."""

import sqlite3
from collections.abc import Sequence

from council_node.features.search.index import COVERED, add_words, index_all, remove_words
from council_node.rooms.messages.word_index import MessageIndex
from council_node.store.words import scope_of


class MessageWordIndex(MessageIndex):
    table, covered, scope = "message_words", f"messages WHERE {COVERED}", scope_of("", "", "")

    def fill(self, db: sqlite3.Connection) -> None:
        add_words(db, "1")

    def remove(self, db: sqlite3.Connection, condition: str, parameters: Sequence[object]) -> None:
        remove_words(db, condition, parameters)

    def add(self, db: sqlite3.Connection, condition: str, parameters: Sequence[object]) -> None:
        add_words(db, condition, parameters)
        index_all(db)
