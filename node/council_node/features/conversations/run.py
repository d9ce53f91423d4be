"""One sync: find the logs that changed, have the worker read them, and store what it sends."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from functools import partial

from council_node.base import clock
from council_node.core.caller import SYSTEM
from council_node.core.database import Database
from council_node.core.pacing import Pace
from council_node.core.transaction import Reading, Writing
from council_node.features.conversations import sources
from council_node.features.conversations.model import Problem, SyncRun
from council_node.features.conversations.pieces import Cursor, LogFile, Piece
from council_node.features.conversations.storing import Stored, merge_index_evenly, store_excerpts
from council_node.features.conversations.worker_client import Worker, running_worker

# A post waits for the batch before it, so batches are small while anything else is being written.
BUSY_BATCH_WEIGHT = 64_000
BATCH_WEIGHT = 512_000
CURSORS_AT_ONCE = 200
ERRORS_SHOWN = 20


class Run:
    def __init__(self, database: Database) -> None:
        # Whether to read even the logs whose fingerprints are unchanged.
        self.verify = False
        self.problems: list[Problem] = []
        self.failure: str | None = None
        self.ended = asyncio.Event()
        self._database = database
        self._started_at = clock.to_datetime(clock.now())
        self._counts: Counter[str] = Counter()
        self._bytes_in_file = 0
        # A sync never rests: that would spare each post a few milliseconds, and take three times as long.
        self._pace = Pace(database, SYSTEM)

    def report(self) -> SyncRun:
        return SyncRun.model_validate(
            {
                **self._counts,
                "started_at": self._started_at,
                "bytes_read": self._counts["bytes_read"] + self._bytes_in_file,
                "bad_lines": sum(problem.bad_lines for problem in self.problems),
                "error_count": len(self.problems),
                "errors": self.problems[:ERRORS_SHOWN],
                "failure": self.failure,
            }
        )

    async def sync(self, own_secrets: Sequence[str]) -> None:
        database = self._database
        files, self.problems = await asyncio.to_thread(
            sources.scan, await database.read(SYSTEM, sources.known_sources)
        )
        known = await database.read(SYSTEM, sources.fingerprints)
        due = [file for key, file in files.items() if self.verify or known.get(key) != file.fingerprint]
        self._counts.update(
            files=len(files), files_to_read=len(due), bytes_to_read=sum(file.size for file in due)
        )
        if due:
            await database.write(SYSTEM, merge_index_evenly)
            async with running_worker() as worker, asyncio.TaskGroup() as tasks:
                await worker.send((tuple(own_secrets), self.verify))
                tasks.create_task(self._feed(worker, due))
                while self._counts["files_read"] < len(due):
                    await self._store(await self._next_batch(worker))
        if self.verify and (gone := known.keys() - files.keys()):
            await database.write(SYSTEM, lambda tx: sources.drop_cursors(tx, gone))
        self.problems += await database.read(SYSTEM, lambda tx: sources.stored_problems(tx, files))

    async def _feed(self, worker: Worker, files: list[LogFile]) -> None:
        def with_cursors(tx: Reading, start: int) -> list[tuple[LogFile, Cursor]]:
            return [(file, sources.cursor_of(tx, file)) for file in files[start : start + CURSORS_AT_ONCE]]

        for start in range(0, len(files), CURSORS_AT_ONCE):
            for message in await self._database.read(SYSTEM, partial(with_cursors, start=start)):
                await worker.send(message)

    async def _next_batch(self, worker: Worker) -> list[Piece]:
        room = BUSY_BATCH_WEIGHT if self._pace.others_are_writing else BATCH_WEIGHT
        files_left = self._counts["files_to_read"] - self._counts["files_read"]
        batch = []
        while room > 0 and files_left:
            batch.append(piece := await worker.receive())
            room -= piece.weight
            files_left -= piece.ends_file
        return batch

    async def _store(self, batch: list[Piece]) -> None:
        def store(tx: Writing) -> Stored:
            sources.save_cursors(tx, batch)
            return store_excerpts(tx, [piece.excerpt for piece in batch if piece.excerpt])

        stored = await self._pace.write(store)
        ended = [piece.file for piece in batch if piece.ends_file]
        self._counts.update(
            new_conversations=stored.conversations,
            new_records=stored.records,
            new_revisions=stored.revisions,
            files_read=len(ended),
            bytes_read=sum(file.size for file in ended),
        )
        file, _, cursor, ends_file = batch[-1]
        self._bytes_in_file = min(cursor.offset, file.size) if cursor and not ends_file else 0
