"""Searching this node's messages by their words, with a bound on the work."""

from collections.abc import Mapping
from functools import partial

from council_node.messages.model import clip
from council_node.messages.table import HEADING, heading_of, within
from council_node.rooms.table import require_room
from council_node.search.fusion import RANKED_CHARACTERS, Matched, Scores, match_terms
from council_node.search.model import Hit, Hits, Search, best_first
from council_node.search.query import Query, Term
from council_node.search.words import scope_token
from council_node.session import Reading, Where, json_list

# A query of punctuation alone has no index to use, so it reads this many of the newest messages.
SCANNED = 20_000


class Filters:
    """A search's conditions on `messages m` and `rooms r`, and as many of them as the index can apply."""

    def __init__(self, tx: Reading, search: Search) -> None:
        self.room_uid = require_room(tx, search.room_id).uid if search.room_id else None
        self.where = Where(tx.sight.live_message())
        self.where.given("m.room_uid = ?", self.room_uid)
        self.where.given("m.author = ?", search.author)
        self.where.given("m.type = ?", search.message_type)
        self.where.given("r.project = ?", search.project)
        if search.in_matters:
            self.where.add("r.uid IN (SELECT room_uid FROM matters)")
        within(self.where, search.since, search.until)
        facets = {"room": self.room_uid, "author": search.author, "type": search.message_type}
        self.scope = [f'scope : "{scope_token(facet, value)}"' for facet, value in facets.items() if value]


def search_words(tx: Reading, search: Search) -> Hits:
    filters = Filters(tx, search)
    query = Query.parse(search.query or "")
    if not query.terms:
        keys = [row[0] for row in tx.rows(*_newest(filters, "m.key", search.limit))]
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
    best = sorted(scores, key=lambda key: (scores[key], key), reverse=True)[: search.limit]
    rows = tx.rows(
        f"""SELECT {HEADING}, m.key, m.content FROM messages m JOIN rooms r ON r.uid = m.room_uid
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
            Hit(**heading_of(tx, row), text=excerpt(row["key"], row["content"]), score=scores[row["key"]])
            for row in rows
        ]
    )


def _matching(
    tx: Reading, filters: Filters, query: Query, terms: tuple[Term, ...], most: int
) -> tuple[Scores, bool]:
    rows = tx.rows(
        f"""SELECT m.key, substr(m.content, 1, {RANKED_CHARACTERS}) FROM message_words w
            CROSS JOIN messages m ON m.key = w.rowid CROSS JOIN rooms r ON r.uid = m.room_uid
            WHERE message_words MATCH ? AND {filters.where} ORDER BY w.rowid DESC LIMIT ?""",
        [
            " AND ".join([*(term.phrase for term in terms), *filters.scope]),
            *filters.where.parameters,
            most + 1,
        ],
    )
    return {key: query.score(text) for key, text in rows[:most]}, len(rows) > most


def _containing(tx: Reading, filters: Filters, query: Query) -> tuple[Scores, bool]:
    has_all = " AND ".join("instr(m.content, ?)" for _ in query.terms)
    sql, parameters = _newest(filters, f"m.key, {has_all}", SCANNED + 1)
    rows = tx.rows(sql, [*(term.text for term in query.terms), *parameters])
    return {key: 0.0 for key, matches in rows if matches}, len(rows) > SCANNED


def _newest(filters: Filters, columns: str, limit: int) -> tuple[str, list[object]]:
    return (
        f"""SELECT {columns} FROM messages m CROSS JOIN rooms r ON r.uid = m.room_uid WHERE {filters.where}
            ORDER BY {"m.seq" if filters.room_uid else "m.created_at"} DESC LIMIT ?""",
        [*filters.where.parameters, limit],
    )
