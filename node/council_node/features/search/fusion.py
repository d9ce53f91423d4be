"""Weighing words and meaning together, whatever the texts are."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from council_node.core.transaction import Reading
from council_node.features.embeddings.corpus import Corpus
from council_node.features.embeddings.indexer import EmbeddedQuery
from council_node.features.search.query import Query, Term

# Only this many of the newest matches are ranked, on this much of their text.
RANKED = 400
RANKED_CHARACTERS = 8000
# This many chunks, the nearest by their signs, are compared in full.
SHORTLIST = 1000
# If the filters leave fewer of them than this, more are taken.
ENOUGH = SHORTLIST // 4
# Below 1, so that the words still count between two texts that mean the same.
MEANING_WEIGHT = 0.9

# By the key of a text.
Scores = dict[int, float]
# The key of its text, its start and its vector.
Chunks = list[tuple[int, int, bytes]]


class Matched(NamedTuple):
    scores: Scores
    # No text had every word, so these have some of them.
    any_word: bool
    # Older matches were left out.
    cut: bool


class Fused(NamedTuple):
    # From 0 to 1.
    scores: Scores
    # Where the closest chunk begins, for the texts that were found by meaning.
    starts: dict[int, int]
    any_word: bool
    cut: bool
    behind: bool


class FilteredVectors(Protocol):
    """The vectors of the texts that pass a search's filters."""

    corpus: Corpus
    # Whether the filters leave so little that a shortlist of everything would be wasted.
    narrow: bool

    def passing(self) -> list[int]:
        """The ids of all its chunks."""

    def chunks(self, column: str, values: list[int]) -> Chunks: ...

    def is_behind(self) -> bool:
        """Whether some texts have yet to be embedded."""


class Near(NamedTuple):
    closeness: float
    start: int


def match_terms(
    query: Query, limit: int, matching: Callable[[tuple[Term, ...], int], tuple[Scores, bool]]
) -> Matched:
    """`matching` scores up to so many texts that have all of some terms, and says if there were more."""
    scores, cut = matching(query.terms, RANKED)
    any_word = not scores and len(query.terms) > 1
    if any_word:
        # Term by term, so that a common word cannot crowd out a rare one.
        for term in query.terms:
            found, crowded = matching((term,), max(limit, RANKED // len(query.terms)))
            scores |= found
            cut |= crowded
    return Matched(scores, any_word, cut)


def fuse(
    tx: Reading,
    vectors: FilteredVectors,
    query: Query,
    matched: Matched,
    asked: EmbeddedQuery | None,
    limit: int,
) -> Fused:
    """Without `asked` only words count, but on the same scale, so that any two searches can be merged."""
    scores, any_word, cut = matched
    # Having all the words is good evidence. Having some is little.
    least, most = (0.0, 0.2) if any_word else (0.5, 0.9)
    words = {key: least + (most - least) * score / query.best_score for key, score in scores.items()}
    if asked is None:
        return Fused(words, {}, any_word, cut, behind=False)

    near = _nearest(tx, vectors, asked)
    best_by_words = sorted(words, key=words.__getitem__, reverse=True)[:limit]
    near |= _compared(asked, vectors.chunks(vectors.corpus.key, best_by_words))
    keys = {key for key, found in near.items() if found.closeness >= asked.min_closeness}
    behind = vectors.is_behind()
    settling = any_word and behind and not keys
    if settling or not any_word:
        keys |= words.keys()
    # Either kind of evidence is enough, and both are better. Ranks would not compare between nodes.
    meaning = {key: MEANING_WEIGHT * found.closeness for key, found in near.items()}
    fused = {key: 1 - (1 - words.get(key, 0)) * (1 - meaning.get(key, 0)) for key in keys}
    starts = {key: found.start for key, found in near.items() if any_word or key not in words}
    return Fused(fused, starts, settling, cut and not any_word, behind)


def _nearest(tx: Reading, vectors: FilteredVectors, asked: EmbeddedQuery) -> dict[int, Near]:
    signs = asked.space.signs[vectors.corpus]
    signs.catch_up(tx)
    if not vectors.narrow:
        candidates = signs.nearest(asked.vector)
        chunks = vectors.chunks("id", candidates[:SHORTLIST])
        if len(candidates) <= SHORTLIST or len(chunks) >= ENOUGH:
            return _compared(asked, chunks)
        # At this rate, so many must be read for enough to pass.
        if chunks and (needed := SHORTLIST * ENOUGH // len(chunks)) <= len(candidates):
            return _compared(asked, chunks + vectors.chunks("id", candidates[SHORTLIST:needed]))
    candidates = signs.nearest(asked.vector, among=vectors.passing())
    return _compared(asked, vectors.chunks("id", candidates[:SHORTLIST]))


def _compared(asked: EmbeddedQuery, chunks: Chunks) -> dict[int, Near]:
    """A text is as close as its closest chunk."""
    # The model may just have changed.
    chunks = [chunk for chunk in chunks if len(chunk[2]) == len(asked.vector)]
    closeness = asked.space.closeness(asked.vector, [vector for _, _, vector in chunks])
    ranked = sorted((close, start, key) for close, (key, start, _) in zip(closeness, chunks, strict=True))
    return {key: Near(close, start) for close, start, key in ranked}
