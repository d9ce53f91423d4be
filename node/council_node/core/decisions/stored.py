"""Decisions, such as that a room is private, that are stored apart from their subject.

A deletion or one restore may take the subject away, and another restore bring it back.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from council_node.core.decisions.source import Source
from council_node.core.transaction import Reading, Writing


@dataclass(frozen=True)
class StoredDecisions:
    """The decisions of one kind, by the id of their subject."""

    kind: str

    def all(self, tx: Reading) -> dict[str, str]:
        """With the detail of each."""
        rows = tx.rows("SELECT subject, detail FROM standing_decisions WHERE kind = ?", (self.kind,))
        return dict(map(tuple, rows))

    def all_in(self, source: Source) -> list[str]:
        rows = source.rows("SELECT subject FROM standing_decisions WHERE kind = ?", (self.kind,))
        return [subject for (subject,) in rows]

    def set(self, tx: Writing, subject: str, *, holds: bool = True, detail: str = "") -> None:
        if holds:
            tx.execute("REPLACE INTO standing_decisions VALUES (?, ?, ?)", (self.kind, subject, detail))
        else:
            tx.execute("DELETE FROM standing_decisions WHERE (kind, subject) = (?, ?)", (self.kind, subject))

    def enforce(self, tx: Writing, seen: Iterable[Iterable[object]], apply: Callable[[str], object]) -> None:
        """`seen` has pairs of a subject and whether it now holds, the most reliable last.

        `apply` says whether the subject is there. If not, the decision waits for a later restore.
        """
        for subject, holds in seen:
            self.set(tx, str(subject), holds=bool(holds))
        for subject in self.all(tx):
            if apply(subject):
                self.set(tx, subject, holds=False)


def carry_stored_decisions(tx: Writing, source: Source) -> None:
    tx.db.executemany(
        "REPLACE INTO standing_decisions VALUES (?, ?, ?)",
        source.rows("SELECT kind, subject, detail FROM standing_decisions"),
    )
