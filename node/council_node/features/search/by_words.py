"""Searching this node's messages by their words, with a bound on the work."""

from collections.abc import Mapping
from functools import partial

from council_node.core.transaction import Reading, json_items, json_list
from council_node.features.search.filters import Filters, Keys
from council_node.features.search.fusion import RANKED_CHARACTERS, Matched, Scores, match_terms
from council_node.features.search.model import Hit, Hits, Search, best_first
from council_node.features.search.query import Query, Term
from council_node.rooms.messages.model import clip
from council_node.rooms.messages.table import HEADING, SUCCESSORS, heading_of, pointers

# A query of punctuation alone has no index to use, so it reads this many of the newest messages.
SCANNED = 20_000
# This many matches may be read and rejected before it pays to hand the filters to the index.
SAMPLED = 1000


def search_words(tx: Reading, search: Search, rooms: str | None = None) -> Hits:
    filters = Filters(tx, search, rooms)
    query = Query.parse(search.query or "")
    if not query.terms:
        keys = tx.column(*_newest(tx, filters, "m.key", search.limit))
        return Hits(hits=load_hits(tx, search, query, dict.fromkeys(keys, 0.0)))
    scores, any_word, cut = match_words(tx, filters, query, search.limit)
    return Hits(hits=load_hits(tx, search, query, scores), any_word=any_word, cut=cut)


def match_words(tx: Reading, filters: Filters, query: Query, limit: int) -> Matched:
    if query.terms[0].tokens:
        return match_terms(query, limit, partial(_matching, tx, filters, query))
    scores, cut = _containing(tx, filters, query)
    return Matched(scores, any_word=False, cut=cut)


def load_hits(
    tx: Reading, search: Search, query: Query, scores: Mapping[int, float], starts: Mapping[int, int] = {}
) -> list[Hit]:
    """The best of some messages, given by key. `starts` says where an excerpt is to begin."""
    best = sorted(sorted(scores), key=scores.__getitem__)[-search.limit :]
    rows = tx.rows(
        f"""SELECT {HEADING}, m.key, m.content, {SUCCESSORS} AS successors
            FROM messages m JOIN rooms r ON r.uid = m.room_uid
            WHERE m.key IN (SELECT value FROM json_each(?)) AND {tx.sight.live_message()}""",
        (json_list(best),),
    )

    def excerpt(key: int, text: str) -> str:
        if search.excerpt is None:
            return text
        if (start := starts.get(key)) is not None:
            return ("..." if start else "") + clip(text[start:], search.excerpt)
        return query.passage(text, search.excerpt) if query.terms else clip(text, search.excerpt)

    return best_first(
        [
            Hit(
                **heading_of(tx, row),
                text=excerpt(row["key"], row["content"]),
                score=scores[row["key"]],
                superseded_by=pointers(tx, row["successors"]),
            )
            for row in rows
        ]
    )


def _matching(
    tx: Reading, filters: Filters, query: Query, terms: tuple[Term, ...], most: int
) -> tuple[Scores, bool]:
    phrases = [term.phrase for term in terms]
    edge = _first_unsampled_key(tx, [*phrases, *filters.scope]) if filters.exceed_scope else None
    texts = _newest_texts(tx, filters, [*phrases, *filters.scope], Keys(first=edge or 0), most + 1)
    if edge is not None and len(texts) <= most:
        texts = _newest_texts(tx, filters, [*phrases, *filters.full_scope()], filters.keys(), most + 1)
    return {key: query.score(texts[key]) for key in sorted(texts)[-most:]}, len(texts) > most


def _newest_texts(
    tx: Reading, filters: Filters, conditions: list[str], keys: Keys, limit: int
) -> dict[int, str]:
    """They come as one row, since each row would take the interpreter's lock in turns with the writer."""
    # No UTF-8 has the byte ff. Counting bytes is free, and `substr` counts characters.
    [(found, texts)] = tx.rows(
        f"""SELECT json_group_array(key), CAST(group_concat(text, x'ff') AS BLOB) FROM (
                SELECT m.key, iif(length(CAST(m.content AS BLOB)) > {RANKED_CHARACTERS},
                                  substr(m.content, 1, {RANKED_CHARACTERS}), m.content) AS text
                FROM message_words w
                CROSS JOIN messages m ON m.key = w.rowid CROSS JOIN rooms r ON r.uid = m.room_uid
                WHERE message_words MATCH ? AND w.rowid BETWEEN ? AND ? AND {filters.where}
                ORDER BY w.rowid DESC LIMIT ?)""",
        [" AND ".join(conditions), *keys, *filters.where.parameters, limit],
    )
    return dict(zip(json_items(found), map(bytes.decode, texts.split(b"\xff")), strict=True)) if texts else {}


def _first_unsampled_key(tx: Reading, conditions: list[str]) -> int | None:
    """The key of the first match after the newest `SAMPLED`, if there are so many."""
    key: int | None = tx.value(
        f"SELECT rowid FROM message_words(?) ORDER BY rowid DESC LIMIT 1 OFFSET {SAMPLED}",
        [" AND ".join(conditions)],
    )
    return key


def _containing(tx: Reading, filters: Filters, query: Query) -> tuple[Scores, bool]:
    has_all = " AND ".join("instr(m.content, ?)" for _ in query.terms)
    sql, parameters = _newest(tx, filters, f"m.key, {has_all}", SCANNED + 1)
    rows = tx.rows(sql, [*(term.text for term in query.terms), *parameters])
    return {key: 0.0 for key, matches in rows if matches}, len(rows) > SCANNED


def _newest(tx: Reading, filters: Filters, columns: str, limit: int) -> tuple[str, list[object]]:
    messages, match = "messages m", []
    scope = [] if filters.room_uid else filters.full_scope()
    if scope and _first_unsampled_key(tx, scope) is None:
        # So few pass that going back in time could read every message before it met them.
        messages, match = "message_words(?) w CROSS JOIN messages m ON m.key = w.rowid", [" AND ".join(scope)]
    return (
        f"""SELECT {columns} FROM {messages} CROSS JOIN rooms r ON r.uid = m.room_uid WHERE {filters.where}
            ORDER BY {"m.seq" if filters.room_uid else "m.created_at"} DESC LIMIT ?""",
        [*match, *filters.where.parameters, limit],
    )
