"""Keeps the word index in step with messages, and lets it be checked and rebuilt."""

import sqlite3
from collections.abc import Sequence

from council_node.core.feature import Feature
from council_node.core.transaction import Writing
from council_node.features.search.index import COVERED, WordIndexer, add_words, index_all, remove_words
from council_node.rooms.hooks import MessageObserver, RoomObserver
from council_node.rooms.messages.word_index import MessageIndex
from council_node.rooms.table import RoomRow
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


class WordIndexUpdater(MessageObserver, RoomObserver):
    def unindex(self, tx: Writing, key: int, lineage: str) -> None:
        remove_words(tx.db, "key = ?", (key,))

    def index(self, tx: Writing, key: int, lineage: str) -> None:
        add_words(tx.db, "key = ?", (key,))

    def deleting(self, tx: Writing, room: RoomRow) -> None:
        remove_words(tx.db, "room_uid = ?", (room.uid,))


FEATURE = Feature(
    __package__,
    hooks=[WordIndexUpdater(), MessageWordIndex()],
    services=[WordIndexer],
    jobs=[WordIndexer.follow],
)
