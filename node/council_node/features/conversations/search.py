"""Searching the archive by words and meaning, with a bound on the work."""

import sqlite3
from collections.abc import Sequence

from council_node.base import clock
from council_node.core.transaction import Reading, Where, json_list
from council_node.features.conversations.search_model import EXCERPT, ContextHit, PartialHits, Rank, Snapshot
from council_node.features.conversations.words import TOOL_HEAD, TOOL_TAIL, role_token
from council_node.features.embeddings.corpus import Corpus
from council_node.features.embeddings.indexer import EmbeddedQuery
from council_node.features.search.fusion import (
    RANKED,
    RANKED_CHARACTERS,
    Chunks,
    Fused,
    Scores,
    fuse,
    match_terms,
)
from council_node.features.search.query import Query, Term
from council_node.rooms.messages.model import clip

# Tools repeat whole files, so their output is ranked apart from the dialogue, and counts for less.
TOOL_WEIGHT = 0.4
# An excerpt is chosen from this much of a message.
EXCERPTED_CHARACTERS = 100_000

RECORD_CORPUS = Corpus(
    texts="conversation_records",
    # Past this, a message is mostly what somebody pasted.
    content="substr(t.text, 1, 4000)",
    vectors="conversation_embeddings",
    backlog="conversation_backlog",
    key="record_key",
    mark="conversations_stale_through",
)

_DIALOGUE = f'scope : ("{role_token("user")}" OR "{role_token("assistant")}")'
_TOOLS = f'scope : "{role_token("tool")}"'
_CONVERSATION = "CROSS JOIN conversations c ON c.key = cr.conversation_key"


def snapshot_now(tx: Reading, *, by_meaning: bool) -> Snapshot:
    seen = tx.sight.rows_of("conversations", "c")
    record = tx.value(f"SELECT cr.key FROM conversation_records cr WHERE {seen} ORDER BY cr.key DESC LIMIT 1")
    vector = tx.value(f"SELECT id FROM conversation_embeddings WHERE {seen} ORDER BY id DESC LIMIT 1")
    return Snapshot(clock.now(), record or 0, vector or 0, by_meaning)


class ArchiveSearch:
    """`where` has conditions on `c` and `cr`, and `scope` as many of them as the word index can apply."""

    corpus = RECORD_CORPUS

    def __init__(
        self, tx: Reading, query: Query, where: Where, scope: Sequence[str], snapshot: Snapshot
    ) -> None:
        self._tx, self._query, self._scope, self._snapshot = tx, query, scope, snapshot
        self._where = Where.of(f"{tx.sight.rows_of('conversations', 'c')} AND {where}", *where.parameters)
        self.narrow = bool(scope)

    def find(self, asked: EmbeddedQuery | None, after: Rank | None, limit: int) -> PartialHits:
        matched = match_terms(self._query, RANKED // 4, self._matching)
        fused = fuse(self._tx, self, self._query, matched, asked, RANKED)
        ranked = self._ranked(fused.scores)
        keys = [key for rank, key in ranked if after is None or rank < after][:limit]
        return PartialHits(
            hits=[self._hit(key, fused) for key in keys],
            found=bool(ranked),
            any_word=fused.any_word,
            cut=fused.cut,
            behind=fused.behind,
        )

    def passing(self) -> list[int]:
        return self._tx.column(
            f"""SELECT e.id FROM conversations c CROSS JOIN conversation_records cr ON cr.conversation_key = c.key
                CROSS JOIN conversation_embeddings e ON e.record_key = cr.key WHERE {self._where}""",
            self._where.parameters,
        )

    def chunks(self, column: str, values: list[int]) -> Chunks:
        stale = self.corpus.stale_through(self._tx)
        rows = self._tx.rows(
            f"""SELECT cr.key, e.start, e.vector FROM json_each(?) j
                CROSS JOIN conversation_embeddings e ON e.{column} = j.value
                CROSS JOIN conversation_records cr ON cr.key = e.record_key {_CONVERSATION}
                WHERE +e.id > ? AND +e.id <= ? AND {self._where}""",
            [json_list(sorted(values)), stale, self._snapshot.vector, *self._where.parameters],
        )
        return [(key, start, vector) for key, start, vector in rows]

    def is_behind(self) -> bool:
        return self.corpus.has_work(self._tx)

    def _matching(self, terms: tuple[Term, ...], most: int) -> tuple[Scores, bool]:
        scores: Scores = {}
        cut = False
        for roles, weight in (_DIALOGUE, 1.0), (_TOOLS, TOOL_WEIGHT):
            match = " AND ".join([*(term.phrase for term in terms), roles, *self._scope])
            rows = self._tx.rows(
                f"""SELECT cr.key, substr(cr.text, 1, {RANKED_CHARACTERS}) FROM conversation_words w
                    CROSS JOIN conversation_records cr ON cr.key = w.rowid {_CONVERSATION}
                    WHERE conversation_words MATCH ? AND w.rowid <= ? AND {self._where}
                    ORDER BY w.rowid DESC LIMIT ?""",
                [match, self._snapshot.record, *self._where.parameters, most + 1],
            )
            scores |= {key: weight * self._query.score(text) for key, text in rows[:most]}
            cut |= len(rows) > most
        return scores, cut

    def _ranked(self, scores: Scores) -> list[tuple[Rank, int]]:
        """Best first. Of a record's revisions, one counts: the current if it was found, else the latest."""
        rows = self._tx.rows(
            """SELECT key, created_at, id, conversation_key, seq FROM conversation_records
               WHERE key IN (SELECT value FROM json_each(?)) ORDER BY revised DESC, key""",
            (json_list(scores),),
        )
        places = {tuple(place): (Rank.of(scores[key], time, id_), key) for key, time, id_, *place in rows}
        return sorted(places.values(), reverse=True)

    def _hit(self, key: int, fused: Fused) -> ContextHit:
        [row] = self._tx.rows(
            f"""SELECT cr.*, c.id AS conversation_id, c.agent, c.title, c.directory
                FROM conversation_records cr {_CONVERSATION} WHERE cr.key = ?""",
            (key,),
        )
        excerpt = self._excerpt(row, fused.starts.get(key))
        return ContextHit(
            kind="record",
            id=row["id"],
            score=fused.scores[key],
            created_at=clock.to_datetime(row["created_at"]),
            text=excerpt,
            speaker=row["role"],
            superseded=row["revised"],
            offset=max(0, row["text"].find(excerpt.removeprefix("...").removesuffix("..."))),
            conversation_id=row["conversation_id"],
            agent=row["agent"],
            title=row["title"],
            directory=row["directory"],
        )

    def _excerpt(self, row: sqlite3.Row, start: int | None) -> str:
        text = row["text"]
        if start is not None:
            return ("..." if start else "") + clip(text[start:], EXCERPT)
        if row["role"] != "tool" or len(text) <= TOOL_HEAD + TOOL_TAIL:
            return self._query.passage(text[:EXCERPTED_CHARACTERS], EXCERPT)
        ends = text[:TOOL_HEAD], text[-TOOL_TAIL:]
        return max((self._query.passage(end, EXCERPT) for end in ends), key=self._query.score)
