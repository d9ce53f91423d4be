"""The sign of each dimension of each vector, in memory: a thirty-second of the floats, and quick to scan."""

import threading
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from council_node.core.transaction import Reading
from council_node.features.embeddings.corpus import Corpus

LOADED_AT_ONCE = 10_000
CANDIDATES = 10_000
# So many vectors' signs fit a processor's cache.
SCANNED_AT_ONCE = 2**15


def matrix_of(vectors: Sequence[bytes]) -> NDArray[np.int8]:
    return np.frombuffer(b"".join(vectors), np.int8).reshape(len(vectors), -1)


class SignIndex:
    """It only suggests ids. The database decides which of them still exist and who may see them."""

    def __init__(self, corpus: Corpus, dimension: int) -> None:
        self._corpus = corpus
        self._dimension = dimension
        self._lock = threading.Lock()
        self._clear(0)

    def catch_up(self, tx: Reading) -> bool:
        """Load some of the vectors stored since last time, and say whether that was all of them."""
        with self._lock:
            if (stale := self._corpus.stale_through(tx)) > self._stale_through:
                self._clear(stale)
            rows = tx.rows(
                f"""SELECT id, vector FROM {self._corpus.vectors}
                    WHERE id > ? AND length(vector) = ? ORDER BY id LIMIT ?""",
                (
                    int(self._ids[self._size - 1]) if self._size else self._stale_through,
                    self._dimension,
                    LOADED_AT_ONCE,
                ),
            )
            if rows:
                self._append([row[0] for row in rows], self._pack([row[1] for row in rows]))
            return len(rows) < LOADED_AT_ONCE

    def nearest(self, vector: bytes, among: Sequence[int] | None = None) -> list[int]:
        """The ids of up to `CANDIDATES` vectors whose signs agree with this one, the best first."""
        with self._lock:
            ids, words = self._ids[: self._size], self._words[:, : self._size]
        if among is not None:
            chosen = np.isin(ids, among)
            ids, words = ids[chosen], words[:, chosen]
        if len(ids) > CANDIDATES:
            closest = _fewest_differences(words, self._pack([vector]))
            ids, words = ids[closest], words[:, closest]
        # A sign counts for more where the query is far from zero. That is too slow to work out for all.
        bits = np.unpackbits(np.ascontiguousarray(words.T).view(np.uint8), axis=1, count=self._dimension)
        agreement = np.einsum("ij,j->i", bits, matrix_of([vector])[0].astype(np.float32))
        return list(ids[np.argsort(-agreement)].tolist())

    def _clear(self, stale: int) -> None:
        self._stale_through = stale
        self._size = 0
        self._ids = np.empty(0, np.int64)
        # One row for each 64 dimensions, so that a scan reads memory in order.
        self._words = np.empty(((self._dimension + 63) // 64, 0), np.uint64)

    def _pack(self, vectors: Sequence[bytes]) -> NDArray[np.uint64]:
        signs = np.pad(matrix_of(vectors) > 0, ((0, 0), (0, -self._dimension % 64)))
        return np.packbits(signs, axis=1).view(np.uint64).T

    def _append(self, ids: list[int], words: NDArray[np.uint64]) -> None:
        end = self._size + len(ids)
        if end > len(self._ids):
            more = end + end // 4 - len(self._ids)
            self._ids = np.pad(self._ids, (0, more))
            self._words = np.pad(self._words, ((0, 0), (0, more)))
        self._ids[self._size : end] = ids
        self._words[:, self._size : end] = words
        self._size = end


def _fewest_differences(words: NDArray[np.uint64], asked: NDArray[np.uint64]) -> NDArray[np.intp]:
    """The positions of the `CANDIDATES` whose signs differ least."""
    differences = np.empty(words.shape[1], np.int32)
    for start in range(0, len(differences), SCANNED_AT_ONCE):
        part = slice(start, start + SCANNED_AT_ONCE)
        differences[part] = np.bitwise_count(words[:, part] ^ asked).sum(axis=0, dtype=np.uint16)
    return np.argpartition(differences, CANDIDATES)[:CANDIDATES]
