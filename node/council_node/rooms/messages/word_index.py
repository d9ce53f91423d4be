"""How a word index of messages keeps up with rows that are copied in bulk, as a mirror's are."""

import sqlite3
from collections.abc import Sequence

from council_node.core.integrity import WordIndex


class MessageIndex(WordIndex):
    def remove(self, db: sqlite3.Connection, condition: str, parameters: Sequence[object]) -> None:
        """Before the messages that meet the condition change or go."""

    def add(self, db: sqlite3.Connection, condition: str, parameters: Sequence[object]) -> None:
        """After they are stored. Leave nothing for later: a mirror runs no jobs."""
