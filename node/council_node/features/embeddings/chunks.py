"""Cutting a long text into pieces that a small model reads whole."""

from collections.abc import Iterator
from typing import NamedTuple

# About 200 tokens of English. Bytes follow tokens across scripts better than characters do.
CHUNK_BYTES = 800


class Chunk(NamedTuple):
    start: int
    text: str


def chunks_of(text: str) -> Iterator[Chunk]:
    """Neighbours overlap a little, so that a phrase on the border is whole in one of them."""
    start = 0
    while start < len(text):
        piece = text[start : start + CHUNK_BYTES].encode()[:CHUNK_BYTES].decode(errors="ignore")
        last = start + len(piece) == len(text)
        if not last:
            piece = piece[: _break_in(piece)]
        if piece.strip():
            yield Chunk(start, piece)
        if last:
            return
        overlap = len(piece) * 7 // 8
        start += piece.find(" ", overlap) + 1 or overlap


def _break_in(piece: str) -> int:
    for separator in ("\n\n", "\n", ". ", "。", " "):
        if (at := piece.rfind(separator, len(piece) // 2)) >= 0:
            return at + len(separator)
    return len(piece)
