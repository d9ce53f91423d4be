"""Whether two normalised globs could cover the same file.

A path covers what is in it. One that ends like a file's name is taken for a file, unless the other spells out
a path through it: otherwise `**/*.py` would collide with every claim, by way of `README.md/x.py`.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple, TypeVar

from council_node.base.errors import TooLarge
from council_node.features.claims.paths import looks_like_a_file

T = TypeVar("T")

# Comparing holds up the node's writer, so it is cut short.
STEPS = 200_000

_CLASS = r"\[[!^]?[^\]]+\]"
_TOKEN = re.compile(rf"{_CLASS}|\*+|.")
_WILD = re.compile(rf"{_CLASS}|[*?]")
_RANGE = re.compile(r"(.)(?:-(.))?")


class _Glob(NamedTuple):
    segments: tuple[str, ...]
    is_file: bool


@lru_cache(maxsize=4096)
def _parse(path: str) -> _Glob:
    segments = path.split("/")
    is_file = looks_like_a_file(segments[-1])
    while segments and segments[-1] == "**":
        segments.pop()
    return _Glob(tuple(segments), is_file)


def fixed_start(path: str) -> tuple[str, ...]:
    """Its segments before any wildcard. Two paths overlap only if one's start begins the other's."""
    return tuple(takewhile(lambda segment: not _WILD.search(segment), _parse(path).segments))


class Comparer:
    """All the comparisons of one claim, within one budget."""

    def __init__(self) -> None:
        self._steps = STEPS

    def overlap(self, one: str, other: str, *, is_file: bool = False) -> bool:
        """`is_file` says that `one` is known to be a file, whatever its name."""
        a, b = _parse(one), _parse(other)
        a = a._replace(is_file=True) if is_file else a
        return any(
            _covers_rest(a, i, b, j) or _covers_rest(b, j, a, i)
            for i, j in self._walk(a.segments, b.segments, "**", self._segments_meet)
        )

    def _segments_meet(self, one: str, other: str) -> bool:
        if one == other or not (_WILD.search(one) or _WILD.search(other)):
            return one == other
        self._spend(len(one) + len(other))
        return any(
            (len(a), len(b)) in self._walk(a, b, "*", self._characters_meet)
            for a in _readings(one)
            for b in _readings(other)
        )

    def _characters_meet(self, one: str, other: str) -> bool:
        if "?" in (one, other) or len(one) == len(other) == 1:
            return "?" in (one, other) or one == other
        self._spend(len(one) * len(other))
        (a_negated, a), (b_negated, b) = sorted((_ranges(one), _ranges(other)))
        if a_negated:
            return True
        if b_negated:
            return any(not any(start <= low and high <= end for start, end in b) for low, high in a)
        return any(low <= end and start <= high for low, high in a for start, end in b)

    def _walk(
        self, a: Sequence[T], b: Sequence[T], star: T, meet: Callable[[T, T], bool]
    ) -> Iterator[tuple[int, int]]:
        """Each pair of positions that the two can reach by matching the same text, once."""
        seen, pending = {(0, 0)}, [(0, 0)]
        while pending:
            self._spend(1)
            i, j = pending.pop()
            yield i, j
            more_a, more_b = i < len(a), j < len(b)
            if (more_a and a[i] == star) or (more_b and b[j] == star):
                moves = {(i + more_a, j), (i, j + more_b)}
            else:
                moves = {(i + 1, j + 1)} if more_a and more_b and meet(a[i], b[j]) else set()
            pending += moves - seen
            seen |= moves

    def _spend(self, steps: int) -> None:
        self._steps -= steps
        if self._steps < 0:
            raise TooLarge(
                "These paths take too long to compare with the other claims. Claim fewer, or their folder."
            )


def _covers_rest(ended: _Glob, i: int, other: _Glob, j: int) -> bool:
    if i < len(ended.segments):
        return False
    return not ended.is_file or j == len(other.segments) or _is_spelled_out(other.segments, j, ended)


def _is_spelled_out(segments: tuple[str, ...], position: int, file: _Glob) -> bool:
    """Whether the segment just passed names a folder outright that looks like this file."""
    passed = segments[position - 1] if position else ""
    return looks_like_a_file(passed) and (passed == file.segments[-1] or not _WILD.search(passed))


def _readings(segment: str) -> set[tuple[str, ...]]:
    """`[id]` is a set of characters, but also what some frameworks call a folder."""
    as_sets = tuple("*" if token[0] == "*" else token for token in _TOKEN.findall(segment))
    return {as_sets, tuple(segment)} if "[" in segment else {as_sets}


def _ranges(token: str) -> tuple[bool, list[tuple[str, str]]]:
    """Whether a character or set is negated, and the ranges that it lists."""
    if len(token) == 1:
        return False, [(token, token)]
    negated = token[1] in "!^" and len(token) > 3
    return negated, [(low, high or low) for low, high in _RANGE.findall(token[1 + negated : -1])]
