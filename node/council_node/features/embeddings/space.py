"""One model's vectors: how they are stored and compared."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from council_node.core.transaction import Writing
from council_node.features.embeddings.corpus import Corpus
from council_node.features.embeddings.embedder import EmbedderUnavailable, Vector
from council_node.features.embeddings.signs import SignIndex, matrix_of

# Unrelated on purpose. The first is also the model's fingerprint, so changing it re-embeds everything.
PROBES = (
    "The deploy failed because a certificate had expired.",
    "Simmer the onions in butter until they are soft.",
    "quarterly sales forecast",
    "She scored twice in the second half.",
    "Glaciers carve deep valleys over thousands of years.",
    "violin lessons",
)
# One model gives slightly different numbers on different hardware.
SAME_MODEL = 0.97


class Space:
    """Made from a model's vectors of the `PROBES`."""

    def __init__(self, name: str, probes: Sequence[Vector], corpora: Sequence[Corpus]) -> None:
        self.name = name
        self.dimension = len(probes[0])
        self.signs = {corpus: SignIndex(corpus, self.dimension) for corpus in corpora}
        packed = self.pack(probes)
        self._fingerprint = packed[0]
        # Unrelated texts have a cosine near 0 in some models, and 0.7 in others.
        units = _units(packed)
        self._unrelated = float(np.clip((units @ units.T)[np.triu_indices(len(units), 1)].mean(), 0, 0.95))

    def pack(self, vectors: Sequence[Vector]) -> list[bytes]:
        """Each is scaled to fill a signed byte. A cosine ignores scale, so it is not kept."""
        if any(len(vector) != self.dimension for vector in vectors):
            raise EmbedderUnavailable("the model has changed")
        floats = np.array(vectors, np.float64).reshape(len(vectors), self.dimension)
        scaled = floats * 127 / np.abs(floats).max(axis=1, keepdims=True).clip(1e-30)
        return [row.tobytes() for row in scaled.round().astype(np.int8)]

    def closeness(self, query: bytes, vectors: Sequence[bytes]) -> list[float]:
        """0 for unrelated texts and 1 for the same text, whatever the model."""
        if not vectors:
            return []
        cosines = np.einsum("ij,j->i", _units(vectors), _units([query])[0])  # `@` would start BLAS's threads.
        return list(((cosines - self._unrelated) / (1 - self._unrelated)).clip(0, 1).tolist())

    def adopt(self, tx: Writing) -> None:
        """Outdate the stored vectors unless this model made them. A name can be given to new weights."""
        [(name, fingerprint)] = tx.rows("SELECT name, fingerprint FROM embedding_model")
        if name == self.name and len(fingerprint) == self.dimension:
            then, now = _units([fingerprint, self._fingerprint])
            if then @ now >= SAME_MODEL:
                return
        for corpus in self.signs:
            corpus.outdate(tx)
            corpus.retry_refused(tx)
        tx.execute("UPDATE embedding_model SET name = ?, fingerprint = ?", (self.name, self._fingerprint))


def _units(vectors: Sequence[bytes]) -> NDArray[np.float32]:
    floats = matrix_of(vectors).astype(np.float32)
    floats /= np.linalg.norm(floats, axis=1, keepdims=True).clip(1)
    return floats
