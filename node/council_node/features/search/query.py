"""A query: what it matches, how well, and where in a text."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Self

from council_node.base.errors import InvalidArgument
from council_node.store.words import fold, fold_in_place, located_words, words_of

MAX_TERMS = 64
_OCCURRENCES_TRIED = 5
# BM25's constants, and the length in characters that counts as usual.
_SATURATION, _LENGTH_EFFECT, _USUAL_LENGTH = 1.2, 0.75, 400


@dataclass(frozen=True)
class Term:
    """One word as it was typed. `foo-bar` is the phrase "foo bar"; `->` has no tokens at all."""

    text: str
    tokens: tuple[str, ...]

    @cached_property
    def weight(self) -> int:
        return min(len(self.text.encode()), 8)

    @property
    def phrase(self) -> str:
        # Tokens hold no quotes, so nothing that was typed can act as FTS5 syntax.
        return f'words : "{" ".join(self.tokens)}"'

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        """Finds it in folded text, as typed or with other punctuation."""
        forms = []
        for parts in dict.fromkeys([(self.text,), self.tokens or (self.text,)]):
            first, *rest = map(re.escape, parts)
            if self.tokens and self.text.isascii():
                # Looking back after the first part, not before it, lets the engine skip ahead to that part.
                forms.append(r"[\W_]*".join([f"{first}(?<![a-z0-9]{first})", *rest]) + "(?![a-z0-9])")
            else:
                forms.append(r"[\W_]*".join([first, *rest]))
        return re.compile("|".join(forms))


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
        lead = length // 4
        best = self._densest(fold_in_place(text), length - lead)
        start = max(0, min(best - lead, len(text) - length))
        if start and (space := text.find(" ", start, best)) >= 0:
            start = space + 1
        end = start + length
        return f"{'...' if start else ''}{text[start:end]}{'...' if end < len(text) else ''}"

    def _densest(self, folded: str, width: int) -> int:
        """Where the first stretch of this width with the most terms begins."""
        if len(self.terms) == 1:
            first = self.terms[0].pattern.search(folded)
            return first.start() if first else 0
        found = [
            (match.start(), number)
            for number, term in enumerate(self.terms)
            for match in islice(term.pattern.finditer(folded), _OCCURRENCES_TRIED)
        ]

        def terms_near(start: int) -> int:
            return len({number for at, number in found if start <= at < start + width})

        return max(sorted(at for at, _ in found), key=terms_near, default=0)


def matches(query: Query, text: str) -> list[tuple[int, int]]:
    """Where in a text a query matches, as the word index sees it. In order, and joined where they touch."""
    words = located_words(text)
    tokens = tuple(word for word, _, _ in words)
    found = []
    for term in query.terms:
        if length := len(term.tokens):
            starts = (at for at in range(len(tokens)) if tokens[at : at + length] == term.tokens)
            found += [(words[at][1], words[at + length - 1][2]) for at in starts]
        else:
            found += [(at, at + len(term.text)) for at in range(len(text)) if text.startswith(term.text, at)]
    joined: list[tuple[int, int]] = []
    for start, end in sorted(found):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined
