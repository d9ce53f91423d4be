"""The stored vectors, and the backlog of messages that have none."""

from collections.abc import Sequence
from typing import NamedTuple

from council_node.model import Model
from council_node.session import Reading, Writing

BATCH_MESSAGES, BATCH_CHARACTERS = 32, 16_000
RELEASED_AT_ONCE = 500

_STALE = "id <= (SELECT stale_through FROM embedding_model)"


class Waiting(NamedTuple):
    key: int
    id: str
    content: str


class Embedded(NamedTuple):
    message: Waiting
    # Each chunk's start and vector. None if the embedder refused the text.
    vectors: Sequence[tuple[int, bytes]] | None


class EmbeddingCoverage(Model):
    msg_total: int
    msg_indexed: int
    room_total: int
    # Rooms in which no message is waiting.
    room_indexed: int
    # Messages that the embedder would not take.
    msg_refused: int


def stale_through(tx: Reading) -> int:
    return int(tx.value("SELECT stale_through FROM embedding_model"))


def has_stale(tx: Reading) -> bool:
    return bool(tx.row(f"SELECT 1 FROM embeddings WHERE {_STALE} LIMIT 1"))


def has_work(tx: Reading) -> bool:
    return has_stale(tx) or bool(tx.row("SELECT 1 FROM embedding_backlog WHERE NOT refused LIMIT 1"))


def is_behind(tx: Reading) -> bool:
    """Whether a message that the caller may see has yet to be embedded."""
    return has_stale(tx) or bool(
        tx.row(
            f"""SELECT 1 FROM embedding_backlog b CROSS JOIN messages m ON m.key = b.message_key
                CROSS JOIN rooms r ON r.uid = m.room_uid WHERE NOT b.refused AND {tx.sight.message()} LIMIT 1"""
        )
    )


def next_batch(tx: Reading) -> list[Waiting]:
    """The newest first, so that a long backlog does not hold up today's messages."""
    batch, size = [], 0
    for row in tx.rows(
        """SELECT m.key, m.id, m.content FROM embedding_backlog b CROSS JOIN messages m ON m.key = b.message_key
           WHERE NOT b.refused ORDER BY b.message_key DESC LIMIT ?""",
        (BATCH_MESSAGES,),
    ):
        batch.append(Waiting(*row))
        size += len(row["content"])
        if size >= BATCH_CHARACTERS:
            break
    return batch


def store(tx: Writing, batch: Sequence[Embedded]) -> None:
    # Meanwhile a message may have been retracted, or purged and its key given to another.
    still_waiting = "message_key = (SELECT key FROM messages WHERE id = ?)"
    for message, vectors in batch:
        if vectors is None:
            tx.execute(f"UPDATE embedding_backlog SET refused = 1 WHERE {still_waiting}", (message.id,))
        elif tx.execute(f"DELETE FROM embedding_backlog WHERE {still_waiting}", (message.id,)):
            tx.db.executemany(
                "INSERT INTO embeddings (message_key, start, vector) VALUES (?, ?, ?)",
                [(message.key, start, vector) for start, vector in vectors],
            )


def retry_refused(tx: Writing) -> None:
    tx.execute("UPDATE embedding_backlog SET refused = 0 WHERE refused")


def outdate_all(tx: Writing) -> None:
    """Only a mark: deleting a million vectors at once would hold up every post."""
    tx.execute(
        "UPDATE embedding_model SET stale_through = coalesce((SELECT max(id) FROM embeddings), stale_through)"
    )


def release_stale(tx: Writing) -> None:
    """Put some messages with stale vectors back in the backlog."""
    keys = f"SELECT message_key FROM embeddings WHERE {_STALE} ORDER BY id LIMIT {RELEASED_AT_ONCE}"
    tx.execute(f"INSERT OR IGNORE INTO embedding_backlog (message_key) {keys}")
    tx.execute(f"DELETE FROM embeddings WHERE message_key IN ({keys})")


def coverage(tx: Reading) -> EmbeddingCoverage:
    visible = tx.sight.room()
    [(rooms,)] = tx.rows(f"SELECT count(*) FROM rooms r WHERE {visible}")
    [(messages,)] = tx.rows(
        f"""SELECT coalesce(sum(t.live), 0) FROM room_tallies t JOIN rooms r ON r.uid = t.room_uid
            WHERE t.facet = 'type' AND {visible}"""
    )
    [(waiting, waiting_rooms, refused)] = tx.rows(
        f"""SELECT count(*), count(DISTINCT m.room_uid), coalesce(sum(w.refused), 0)
            FROM (SELECT message_key, refused FROM embedding_backlog
                  UNION SELECT message_key, 0 FROM embeddings NOT INDEXED WHERE {_STALE}) w
            CROSS JOIN messages m ON m.key = w.message_key CROSS JOIN rooms r ON r.uid = m.room_uid
            WHERE {visible}"""
    )
    return EmbeddingCoverage(
        msg_total=messages,
        msg_indexed=messages - waiting,
        room_total=rooms,
        room_indexed=rooms - waiting_rooms,
        msg_refused=refused,
    )
