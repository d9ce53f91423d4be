"""Searching this node's messages by meaning and words together."""

from typing import NamedTuple

from council_node.embeddings.indexer import EmbeddedQuery
from council_node.embeddings.table import is_behind, stale_through
from council_node.search.by_words import Filters, load_hits, match_words
from council_node.search.model import Hits, Search
from council_node.search.query import Query
from council_node.session import Reading, json_list

# This many chunks, the nearest by their signs, are compared in full.
SHORTLIST = 2000
# If the filters leave fewer of them than this, the list is drawn again from what passes the filters.
ENOUGH = SHORTLIST // 4
# Below 1, so that the words still count between two texts that mean the same.
MEANING_WEIGHT = 0.9


class Near(NamedTuple):
    closeness: float
    # Where the message's closest chunk begins.
    start: int


def search_fused(tx: Reading, search: Search, asked: EmbeddedQuery | None) -> Hits:
    """Without `asked` only words count, but on the same scale, so that every node's hits can be merged."""
    filters = Filters(tx, search)
    query = Query.parse(search.query or "")
    scores, any_word, cut = match_words(tx, filters, query, search.limit)
    # Having all the words is good evidence. Having some is little.
    least, most = (0.0, 0.2) if any_word else (0.5, 0.9)
    words = {key: least + (most - least) * score / query.best_score for key, score in scores.items()}
    if asked is None:
        return Hits(hits=load_hits(tx, search, query, words), any_word=any_word, cut=cut)

    near = _nearest(tx, filters, asked)
    best_by_words = sorted(words, key=words.__getitem__, reverse=True)[: search.limit]
    near |= _compared(asked, _chunks(tx, filters, "e.message_key", best_by_words))
    keys = {key for key, found in near.items() if found.closeness >= asked.min_closeness}
    behind = is_behind(tx)
    settling = any_word and behind and not keys
    if settling or not any_word:
        keys |= words.keys()
    # Either kind of evidence is enough, and both are better. Ranks would not compare between nodes.
    meaning = {key: MEANING_WEIGHT * found.closeness for key, found in near.items()}
    fused = {key: 1 - (1 - words.get(key, 0)) * (1 - meaning.get(key, 0)) for key in keys}
    starts = {key: found.start for key, found in near.items() if any_word or key not in words}
    hits = load_hits(tx, search, query, fused, starts)
    return Hits(hits=hits, any_word=settling, cut=cut and not any_word, behind=behind)


_Chunks = list[tuple[int, int, bytes]]


def _nearest(tx: Reading, filters: Filters, asked: EmbeddedQuery) -> dict[int, Near]:
    signs = asked.space.signs
    signs.catch_up(tx)
    if not filters.room_uid:
        shortlist = signs.nearest(asked.vector, SHORTLIST)
        chunks = _chunks(tx, filters, "e.id", shortlist)
        if len(shortlist) < SHORTLIST or len(chunks) >= ENOUGH:
            return _compared(asked, chunks)
    shortlist = signs.nearest(asked.vector, SHORTLIST, among=_passing(tx, filters))
    return _compared(asked, _chunks(tx, filters, "e.id", shortlist))


def _passing(tx: Reading, filters: Filters) -> list[int]:
    """The ids of all the chunks that pass the filters."""
    messages, scope = "messages m", []
    if filters.scope and not filters.room_uid:
        messages, scope = (
            "message_words(?) w CROSS JOIN messages m ON m.key = w.rowid",
            [" AND ".join(filters.scope)],
        )
    rows = tx.db.execute(
        f"""SELECT e.id FROM {messages} JOIN rooms r ON r.uid = m.room_uid
            CROSS JOIN embeddings e ON e.message_key = m.key WHERE {filters.where}""",
        [*scope, *filters.where.parameters],
    )
    return [row[0] for row in rows]


def _chunks(tx: Reading, filters: Filters, column: str, values: list[int]) -> _Chunks:
    rows = tx.rows(
        f"""SELECT m.key, e.start, e.vector FROM json_each(?) j CROSS JOIN embeddings e ON {column} = j.value
            CROSS JOIN messages m ON m.key = e.message_key CROSS JOIN rooms r ON r.uid = m.room_uid
            WHERE +e.id > ? AND {filters.where}""",
        [json_list(sorted(values)), stale_through(tx), *filters.where.parameters],
    )
    return [(key, start, vector) for key, start, vector in rows]


def _compared(asked: EmbeddedQuery, chunks: _Chunks) -> dict[int, Near]:
    """A message is as close as its closest chunk."""
    chunks = [
        chunk for chunk in chunks if len(chunk[2]) == len(asked.vector)
    ]  # The model may just have changed.
    closeness = asked.space.closeness(asked.vector, [vector for _, _, vector in chunks])
    ranked = sorted((close, start, key) for close, (key, start, _) in zip(closeness, chunks, strict=True))
    return {key: Near(close, start) for close, start, key in ranked}
