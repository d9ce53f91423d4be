"""How far the embedding of messages has come, for a caller."""

from council_node.base.model import Model
from council_node.core.transaction import Reading
from council_node.features.embeddings.corpus import MESSAGES


class EmbeddingCoverage(Model):
    msg_total: int
    msg_indexed: int
    room_total: int
    # Rooms in which no message is waiting.
    room_indexed: int
    # Messages that the embedder would not take.
    msg_refused: int


def is_behind(tx: Reading) -> bool:
    """Whether a message that the caller may see has yet to be embedded."""
    return MESSAGES.has_stale(tx) or bool(
        tx.row(
            f"""SELECT 1 FROM embedding_backlog b CROSS JOIN messages m ON m.key = b.message_key
                CROSS JOIN rooms r ON r.uid = m.room_uid WHERE NOT b.refused AND {tx.sight.message()} LIMIT 1"""
        )
    )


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
                  UNION SELECT message_key, 0 FROM embeddings NOT INDEXED WHERE {MESSAGES.stale}) w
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
