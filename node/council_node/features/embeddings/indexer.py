"""The background job that embeds stored texts. It also embeds the queries of searches."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Awaitable, Sequence
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from council_node.base.backoff import Backoff
from council_node.core.caller import SYSTEM
from council_node.core.database import Database
from council_node.core.services import Closing
from council_node.core.status import EmbeddingProgress, ReportsEmbedding
from council_node.core.transaction import Reading
from council_node.features.embeddings.chunks import chunks_of
from council_node.features.embeddings.corpus import Corpus, Embedded, Waiting
from council_node.features.embeddings.embedder import Embedder, EmbedderUnavailable, TextRefused
from council_node.features.embeddings.table import coverage

if TYPE_CHECKING:
    from council_node.features.embeddings.space import Space

log = logging.getLogger(__name__)

FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 1.0, 120.0
# Lets a burst of posts become one batch.
GATHER_SECONDS = 0.1
MAX_QUERIES = 32


class EmbeddedQuery(NamedTuple):
    space: Space
    vector: bytes
    min_closeness: float


class EmbeddingSettings(NamedTuple):
    # None if this node searches by words only.
    embedder: Embedder | None
    min_closeness: float


class Indexer(Closing, ReportsEmbedding):
    def __init__(self, database: Database, embedder: Embedder, min_closeness: float) -> None:
        self.embedder = embedder
        # Why the last attempt failed, until one succeeds.
        self.trouble: str | None = None
        self._database = database
        self._min_closeness = min_closeness
        self._space: Space | None = None
        self._preparing = asyncio.Lock()
        self._woken = asyncio.Event()
        self._queries: dict[str, asyncio.Task[EmbeddedQuery]] = {}

    async def run(self) -> None:
        backoff = Backoff(FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS)
        while True:
            seen = self._database.store.events.latest
            self._woken.clear()
            try:
                await self._catch_up()
            except EmbedderUnavailable as error:
                self._failed(error)
                await self._wait_or_wake(backoff.sleep())
            else:
                backoff.reset()
                await self._wait_or_wake(self._database.store.events.grown_past(seen))
                await asyncio.sleep(GATHER_SECONDS)

    def progress(self, tx: Reading) -> EmbeddingProgress:
        done = coverage(tx)
        return EmbeddingProgress(
            model=self.embedder.name,
            messages=done.msg_total,
            embedded=done.msg_indexed,
            refused=done.msg_refused,
            error=self.trouble,
        )

    def wake(self) -> None:
        """Look for work now, even after a failure."""
        self._woken.set()

    async def embed_query(self, text: str, seconds: float) -> EmbeddedQuery:
        """The work outlasts a caller who gives up, so that a model that is slow to load gets loaded."""
        if self.trouble:
            raise EmbedderUnavailable(self.trouble)
        # A search of many rooms asks for one query many times.
        if (task := self._queries.get(text)) is None:
            if len(self._queries) >= MAX_QUERIES:
                raise EmbedderUnavailable("the embedder is busy")
            task = self._queries[text] = asyncio.create_task(self._embed_query(text))
            task.add_done_callback(lambda _: self._forget(text))
        await asyncio.wait([task], timeout=seconds)
        if not task.done():
            raise EmbedderUnavailable("the embedder is slow" if self._space else "the model is still loading")
        return task.result()

    async def close(self) -> None:
        for task in self._queries.values():
            task.cancel()
        await self.embedder.close()

    def _forget(self, text: str) -> None:
        with suppress(asyncio.CancelledError):
            self._queries.pop(text).exception()  # Its caller may have left.

    async def _embed_query(self, text: str) -> EmbeddedQuery:
        try:
            space = await self._prepared()
            [vector] = space.pack(await self.embedder.embed([text]))
        except EmbedderUnavailable as error:
            if not (self._space and isinstance(error, TextRefused)):
                self._failed(error)
                self.wake()
            raise
        return EmbeddedQuery(space, vector, self._min_closeness)

    async def _wait_or_wake(self, until: Awaitable[None]) -> None:
        waits = [asyncio.ensure_future(until), asyncio.ensure_future(self._woken.wait())]
        try:
            await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for wait in waits:
                wait.cancel()

    def _failed(self, error: EmbedderUnavailable) -> None:
        if str(error) != self.trouble:
            facts = {"reason": str(error), "cause": error.__cause__}
            log.warning("Search matches words only until the embedder works", extra=facts)
        # It may come back as another model.
        self.trouble, self._space = str(error), None

    async def _prepared(self) -> Space:
        async with self._preparing:
            if self._space:
                return self._space
            await asyncio.to_thread(import_module, "council_node.features.embeddings.space")
            from council_node.features.embeddings.space import PROBES, Space

            space = Space(self.embedder.name, await self.embedder.embed(PROBES), self._database.hooks(Corpus))
            await self._database.write(SYSTEM, space.adopt)
            for signs in space.signs.values():
                while not await self._database.read(SYSTEM, signs.catch_up):
                    pass
            log.info("Search by meaning is ready", extra={"model": space.name, "dimension": space.dimension})
            self.trouble, self._space = None, space
            self.wake()
            return space

    async def _catch_up(self) -> None:
        if self.trouble is not None:
            await self._prepared()
        while corpus := await self._database.read(SYSTEM, _first_with_work):
            space = await self._prepared()
            if await self._database.read(SYSTEM, corpus.has_stale):
                await self._database.write(SYSTEM, corpus.release_stale)
            elif batch := await self._database.read(SYSTEM, corpus.next_batch):
                await self._index(space, corpus, batch)

    async def _index(self, space: Space, corpus: Corpus, batch: Sequence[Waiting]) -> None:
        embedded = await self._embed_around_refusals(space, batch)
        if space is self._space:
            await self._database.write(SYSTEM, lambda tx: corpus.store(tx, embedded), bulk=True)
            await self._database.read(SYSTEM, space.signs[corpus].catch_up)

    async def _embed_around_refusals(self, space: Space, batch: Sequence[Waiting]) -> list[Embedded]:
        """One text that the embedder will not take must not hold up the others for ever."""
        try:
            return await self._embed(space, batch)
        except TextRefused:
            await self.embedder.embed(["hello"])  # Raises if it refuses everything.
        if len(batch) == 1:
            return [Embedded(batch[0], None)]
        return [one for text in batch for one in await self._embed_around_refusals(space, [text])]

    async def _embed(self, space: Space, batch: Sequence[Waiting]) -> list[Embedded]:
        chunked = [list(chunks_of(text.content)) for text in batch]
        floats = await self.embedder.embed([chunk.text for chunks in chunked for chunk in chunks])
        vectors = iter(await asyncio.to_thread(space.pack, floats))
        return [
            Embedded(text, [(chunk.start, next(vectors)) for chunk in chunks])
            for text, chunks in zip(batch, chunked, strict=True)
        ]


def make_indexer(database: Database, settings: EmbeddingSettings | None) -> Indexer | None:
    if settings is None or settings.embedder is None:
        return None
    return Indexer(database, settings.embedder, settings.min_closeness)


async def keep_embedding(indexer: Indexer | None) -> None:
    if indexer:
        await indexer.run()


def _first_with_work(tx: Reading) -> Corpus | None:
    return next((corpus for corpus in tx.hooks(Corpus) if corpus.has_work(tx)), None)
