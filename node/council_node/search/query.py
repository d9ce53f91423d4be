"""A query: what it matches, how well, and where in a text."""

import re
from dataclasses import dataclass
from typing import Self

from council_node.errors import InvalidArgument
from council_node.search.words import fold, words_of

MAX_TERMS = 64
# BM25's constants, and the length in characters that counts as usual.
_SATURATION, _LENGTH_EFFECT, _USUAL_LENGTH = 1.2, 0.75, 400


@dataclass(frozen=True)
class Term:
    """One word as it was typed. `foo-bar` is the phrase "foo bar"; `->` has no tokens at all."""

    text: str
    tokens: tuple[str, ...]

    @property
    def weight(self) -> int:
        return min(len(self.text.encode()), 8)

    @property
    def phrase(self) -> str:
        # Tokens hold no quotes, so nothing that was typed can act as FTS5 syntax.
        return f'words : "{" ".join(self.tokens)}"'


@dataclass(frozen=True)
class Query:
    terms: tuple[Term, ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        terms = {}
        for typed in text.split():
            tokens = tuple(words_of(typed))
            bare = fold(typed).strip("\"'`*.,;:!?()[]{}") if tokens else typed
            terms[tokens or typed] = Term(bare, tokens)
        if len(terms) > MAX_TERMS:
            raise InvalidArgument(f"Parameter 'query' takes at most {MAX_TERMS} words.", parameter="query")
        # Punctuation counts only when there is nothing else to look for.
        return cls(tuple(term for term in terms.values() if term.tokens) or tuple(terms.values()))

    @property
    def best_score(self) -> int:
        """What `score` approaches and never reaches."""
        return sum(term.weight for term in self.terms) or 1

    def score(self, text: str) -> float:
        """BM25, with a word's length standing in for its rarity.

        It uses no statistics of the corpus, so the scores of different nodes can be compared,
        and say nothing about private rooms.
        """
        text = fold(text)
        damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * len(text) / _USUAL_LENGTH)
        total = 0.0
        for term in self.terms:
            count: float = text.count(term.text)
            if not count and len(term.tokens) > 1 and all(token in text for token in term.tokens):
                count = 0.25  # "foo bar" for `foo-bar`: a match, but not what was typed.
            total += term.weight * count / (count + damping)
        return total

    def passage(self, text: str, length: int) -> str:
        """The part of a text that holds most of the query."""
        if len(text) <= length:
            return text
        # Folded character by character, so that positions stay those of the original.
        folded = text.lower() if text.isascii() else "".join(fold(c)[:1] or " " for c in text)
        found = [(match.start(), term) for term in self.terms for match in _occurrences(term, folded)]
        lead = length // 4

        def terms_near(start: int) -> int:
            return len({term for at, term in found if start <= at < start + length - lead})

        best = max(sorted(at for at, _ in found), key=terms_near, default=0)
        start = max(0, min(best - lead, len(text) - length))
        if start and (space := text.find(" ", start, best)) >= 0:
            start = space + 1
        end = start + length
        return f"{'...' if start else ''}{text[start:end]}{'...' if end < len(text) else ''}"


def _occurrences(term: Term, folded: str, most: int = 5) -> list[re.Match[str]]:
    forms = [re.escape(term.text), r"[\W_]*".join(map(re.escape, term.tokens))]
    whole = rf"(?<![a-z0-9])(?:{'|'.join(filter(None, forms))})(?![a-z0-9])"
    pattern = whole if term.tokens and term.text.isascii() else "|".join(filter(None, forms))
    return [match for match, _ in zip(re.finditer(pattern, folded), range(most), strict=False)]
