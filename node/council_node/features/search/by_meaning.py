"""Searching this node's messages by meaning and words together."""

from council_node.core.transaction import Reading, json_list
from council_node.features.embeddings.corpus import MESSAGES
from council_node.features.embeddings.indexer import EmbeddedQuery
from council_node.features.embeddings.table import is_behind
from council_node.features.search.by_words import load_hits, match_words
from council_node.features.search.filters import Filters
from council_node.features.search.fusion import Chunks, fuse
from council_node.features.search.model import Hits, Search
from council_node.features.search.query import Query


def search_fused(tx: Reading, search: Search, asked: EmbeddedQuery | None, rooms: str | None = None) -> Hits:
    filters = Filters(tx, search, rooms)
    query = Query.parse(search.query or "")
    matched = match_words(tx, filters, query, search.limit)
    fused = fuse(tx, _Messages(tx, filters), query, matched, asked, search.limit)
    hits = load_hits(tx, search, query, fused.scores, fused.starts)
    return Hits(hits=hits, any_word=fused.any_word, cut=fused.cut, behind=fused.behind)


class _Messages:
    corpus = MESSAGES

    def __init__(self, tx: Reading, filters: Filters) -> None:
        self._tx, self._filters = tx, filters
        self.narrow = bool(filters.room_uid)

    def passing(self) -> list[int]:
        filters = self._filters
        messages, scope = "messages m", []
        if not filters.room_uid and (conditions := filters.full_scope()):
            messages = "message_words(?) w CROSS JOIN messages m ON m.key = w.rowid"
            scope = [" AND ".join(conditions)]
        return self._tx.column(
            f"""SELECT e.id FROM {messages} JOIN rooms r ON r.uid = m.room_uid
                CROSS JOIN embeddings e ON e.message_key = m.key WHERE {filters.where}""",
            [*scope, *filters.where.parameters],
        )

    def chunks(self, column: str, values: list[int]) -> Chunks:
        where = self._filters.where
        rows = self._tx.rows(
            f"""SELECT m.key, e.start, e.vector FROM json_each(?) j CROSS JOIN embeddings e ON e.{column} = j.value
                CROSS JOIN messages m ON m.key = e.message_key CROSS JOIN rooms r ON r.uid = m.room_uid
                WHERE +e.id > ? AND {where}""",
            [json_list(sorted(values)), MESSAGES.stale_through(self._tx), *where.parameters],
        )
        return [(key, start, vector) for key, start, vector in rows]

    def is_behind(self) -> bool:
        return is_behind(self._tx)
