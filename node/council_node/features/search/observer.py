"""Keeping the word index in step when messages change. New ones join it in batches: see `index.py`."""

from council_node.core.transaction import Writing
from council_node.features.search.index import add_words, remove_words
from council_node.rooms.hooks import MessageObserver, RoomObserver
from council_node.rooms.table import RoomRow


class WordIndexUpdater(MessageObserver, RoomObserver):
    def unindex(self, tx: Writing, key: int, lineage: str) -> None:
        remove_words(tx.db, "key = ?", (key,))

    def index(self, tx: Writing, key: int, lineage: str) -> None:
        add_words(tx.db, "key = ?", (key,))

    def deleting(self, tx: Writing, room: RoomRow) -> None:
        remove_words(tx.db, "room_uid = ?", (room.uid,))
