"""What the stages of one import share."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager, closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from council_node.admin.importing.plan import Plan
from council_node.admin.importing.source import Source, remove_scratch
from council_node.admin.importing.tally import Tally
from council_node.core.batches import take_batch
from council_node.core.context import Context
from council_node.core.database import Database
from council_node.core.pacing import Pace
from council_node.core.transaction import Reading, Writing
from council_node.features.search.index import index_all
from council_node.rooms.table import RoomRow, find_room_by_uid

T = TypeVar("T")
R = TypeVar("R")

# Posts wait for the writer behind one batch at most.
BATCH_ITEMS, BUSY_BATCH_ITEMS, BATCH_CHARACTERS = 100, 40, 100_000


class Home(NamedTuple):
    """What one of the source's rooms is here."""

    uid: str
    private_at_source: bool


@dataclass
class Run:
    """`source` and `plan` belong to one thread: use them in `off_loop`, or in what `batches` iterates."""

    ctx: Context
    tally: Tally
    source: Source
    plan: Plan
    _thread: ThreadPoolExecutor
    _pace: Pace
    homes: dict[str, Home] = field(default_factory=dict)

    async def off_loop(self, work: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self._thread.submit(work))

    async def batches(
        self, items: Iterator[T], size: Callable[[T], int] = lambda _: 0
    ) -> AsyncIterator[list[T]]:
        def next_batch() -> Awaitable[list[T]]:
            most = BUSY_BATCH_ITEMS if self._pace.others_are_writing else BATCH_ITEMS
            return self.off_loop(partial(take_batch, items, size, most, BATCH_CHARACTERS))

        while batch := await next_batch():
            yield batch
            self.tally.done += len(batch)
            await self._pace.rest()

    async def write_each(
        self,
        items: Iterator[T],
        write: Callable[[Writing, T], object],
        size: Callable[[T], int] = lambda _: 0,
    ) -> None:
        async for batch in self.batches(items, size):
            await self.write_batch(batch, write)

    async def write_batch(self, batch: Iterable[T], write: Callable[[Writing, T], R]) -> list[R]:
        def write_all(tx: Writing) -> list[R]:
            results = [write(tx, item) for item in batch]
            index_all(tx.db)  # Or the word index would fall ever further behind, and searches wait for it.
            return results

        # Not through `ctx`, which would keep every event.
        return await self._pace.write(write_all)

    def room_for(self, tx: Reading, source_id: str) -> RoomRow | None:
        """None if the source has no such room, or it was deleted here."""
        home = self.homes.get(source_id)
        return find_room_by_uid(tx, home.uid) if home else None


@asynccontextmanager
async def opened(ctx: Context, database: Database, path: Path, tally: Tally) -> AsyncIterator[Run]:
    folder, held = database.store.folder, ExitStack()
    thread = ThreadPoolExecutor(1, "council-import")
    pace = Pace(database, ctx.caller)

    def open_copy() -> Run:
        held.callback(remove_scratch, folder)
        source = Source(path, folder)
        held.enter_context(closing(source.db))
        plan = Plan(source, tally)
        held.enter_context(closing(plan.db))
        return Run(ctx, tally, source, plan, thread, pace)

    try:
        yield await asyncio.wrap_future(thread.submit(open_copy))
    finally:
        closed = thread.submit(held.close)
        thread.shutdown(wait=False)
        await asyncio.shield(asyncio.wrap_future(closed))
