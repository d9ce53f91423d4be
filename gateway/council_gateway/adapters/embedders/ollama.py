"""Embeddings from an Ollama server."""

import asyncio
from collections.abc import Sequence
from typing import Annotated

import httpx
from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from council_node.features.embeddings.embedder import EmbedderUnavailable, TextRefused, Vector

TEXTS_AT_ONCE = 8
# Ollama may first have to load the model.
ANSWER_SECONDS = 120


class _Answer(BaseModel):
    embeddings: list[Annotated[list[FiniteFloat], Field(min_length=1)]]


class OllamaEmbedder:
    def __init__(self, url: str, model: str) -> None:
        self.name = model
        self._url = f"{url}/api/embed"
        # Messages go to this server only, never to a proxy that the environment names.
        self._http = httpx.AsyncClient(timeout=httpx.Timeout(None, connect=5), trust_env=False)

    async def embed(self, texts: Sequence[str]) -> list[Vector]:
        vectors: list[Vector] = []
        for start in range(0, len(texts), TEXTS_AT_ONCE):
            vectors += await self._ask(texts[start : start + TEXTS_AT_ONCE])
        return vectors

    async def close(self) -> None:
        await self._http.aclose()

    async def _ask(self, texts: Sequence[str]) -> list[list[float]]:
        try:
            async with asyncio.timeout(ANSWER_SECONDS):
                response = await self._http.post(self._url, json={"model": self.name, "input": list(texts)})
        except (httpx.HTTPError, TimeoutError) as error:
            raise EmbedderUnavailable("Ollama does not answer at COUNCIL_OLLAMA_URL") from error
        if response.status_code == 404:
            raise EmbedderUnavailable(f"Ollama lacks the model; run `ollama pull {self.name}`")
        if not response.is_success:
            failure = TextRefused if response.status_code in (400, 500) else EmbedderUnavailable
            raise failure(f"Ollama answered with status {response.status_code}")
        try:
            vectors = _Answer.model_validate_json(response.content).embeddings
        except ValidationError:
            vectors = []
        if len(vectors) != len(texts):
            raise EmbedderUnavailable("the answer from COUNCIL_OLLAMA_URL is not a list of embeddings")
        return vectors
