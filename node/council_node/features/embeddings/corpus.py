"""A table of texts, with its stored vectors and the backlog of texts that have none."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from council_node.core.batches import take_batch
from council_node.core.transaction import Reading, Writing

BATCH_TEXTS, BATCH_CHARACTERS = 32, 16_000
RELEASED_AT_ONCE = 500


class Waiting(NamedTuple):
    key: int
    id: str
    content: str


class Embedded(NamedTuple):
    text: Waiting
    # Each chunk's start and vector. None if the embedder refused the text.
    vectors: Sequence[tuple[int, bytes]] | None


@dataclass(frozen=True)
class Corpus:
    """A feature lists one among its hooks to have its texts embedded. The fields are SQL."""

    # A table with a `key` and an `id`, and what is embedded of each row.
    texts: str
    content: str
    # Two tables, and the column by which both name a text.
    vectors: str
    backlog: str
    key: str
    # The column of embedding_model that says up to which id the vectors are to be made again.
    mark: str

    @property
    def stale(self) -> str:
        return f"id <= (SELECT {self.mark} FROM embedding_model)"

    def stale_through(self, tx: Reading) -> int:
        return int(tx.value(f"SELECT {self.mark} FROM embedding_model"))

    def has_stale(self, tx: Reading) -> bool:
        return bool(tx.row(f"SELECT 1 FROM {self.vectors} WHERE {self.stale} LIMIT 1"))

    def has_work(self, tx: Reading) -> bool:
        return self.has_stale(tx) or bool(tx.row(f"SELECT 1 FROM {self.backlog} WHERE NOT refused LIMIT 1"))

    def next_batch(self, tx: Reading) -> list[Waiting]:
        """The newest first, so that a long backlog does not hold up today's texts."""
        rows = tx.rows(
            f"""SELECT t.key, t.id, {self.content} FROM {self.backlog} b
                CROSS JOIN {self.texts} t ON t.key = b.{self.key}
                WHERE NOT b.refused ORDER BY b.{self.key} DESC LIMIT ?""",
            (BATCH_TEXTS,),
        )
        return take_batch(
            map(Waiting._make, rows), lambda text: len(text.content), BATCH_TEXTS, BATCH_CHARACTERS
        )

    def store(self, tx: Writing, batch: Sequence[Embedded]) -> None:
        # Meanwhile a text may have been retracted, or purged and its key given to another.
        still_waiting = f"{self.key} = (SELECT key FROM {self.texts} WHERE id = ? AND key = ?)"
        for text, vectors in batch:
            if vectors is None:
                tx.execute(
                    f"UPDATE {self.backlog} SET refused = 1 WHERE {still_waiting}", (text.id, text.key)
                )
            elif tx.execute(f"DELETE FROM {self.backlog} WHERE {still_waiting}", (text.id, text.key)):
                tx.db.executemany(
                    f"INSERT INTO {self.vectors} ({self.key}, start, vector) VALUES (?, ?, ?)",
                    [(text.key, start, vector) for start, vector in vectors],
                )

    def retry_refused(self, tx: Writing) -> None:
        tx.execute(f"UPDATE {self.backlog} SET refused = 0 WHERE refused")

    def outdate(self, tx: Writing) -> None:
        """Only a mark: deleting a million vectors at once would hold up every post."""
        newest = f"SELECT max(id) FROM {self.vectors}"
        tx.execute(f"UPDATE embedding_model SET {self.mark} = coalesce(({newest}), {self.mark})")

    def release_stale(self, tx: Writing) -> None:
        """Put some texts with stale vectors back in the backlog."""
        keys = (
            f"SELECT {self.key} FROM {self.vectors} WHERE {self.stale} ORDER BY id LIMIT {RELEASED_AT_ONCE}"
        )
        tx.execute(f"INSERT OR IGNORE INTO {self.backlog} ({self.key}) {keys}")
        tx.execute(f"DELETE FROM {self.vectors} WHERE {self.key} IN ({keys})")


MESSAGES = Corpus(
    texts="messages",
    content="t.content",
    vectors="embeddings",
    backlog="embedding_backlog",
    key="message_key",
    mark="stale_through",
)
