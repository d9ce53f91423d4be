"""What a node needs from a model. The implementations are in the gateway."""

from collections.abc import Sequence
from typing import Protocol

Vector = Sequence[float]


class EmbedderUnavailable(Exception):
    """The text is shown to callers and peers, so paths and addresses belong in its cause, which is logged."""


class TextRefused(EmbedderUnavailable):
    """The fault may lie with one of the texts, and not with the embedder."""


class Embedder(Protocol):
    name: str

    async def embed(self, texts: Sequence[str]) -> list[Vector]:
        """One vector for each text, of any one dimension. The first call may load the model."""

    async def close(self) -> None: ...
