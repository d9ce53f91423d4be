"""What was erased for good, by id, so that no copy of it is ever served or kept.

A purge is entered in a `Ledger`, which holds no text and is never trimmed. Each entry is a final record: a shared
one reaches every node, however long that was away, and a release that does not know its kind passes it on.

Whenever rows come in from elsewhere, each feature's `Eraser` removes what the ledgers name. About one deleted
text in a thousand survives `secure_delete` in a page's unused space, so `scrubbing.py` then rewrites the file.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from council_node.base.model import Model
from council_node.core.database import Database
from council_node.core.records.table import Kind
from council_node.core.scrubbing import request_scrub, scrub
from council_node.core.transaction import Writing

PREFIX = "purged_"


class Purge(Model):
    # When the thing was made, or failing that, purged.
    made_at: int


@dataclass(frozen=True)
class Ledger:
    """The purges of one kind of thing."""

    name: str

    @property
    def kind(self) -> Kind[Purge]:
        return Kind(PREFIX + self.name, Purge)

    @property
    def entries(self) -> str:
        """A subquery with the columns `id`, `made_at` and `purged_at`."""
        return f"""(SELECT key AS id, json_extract(body, '$.made_at') AS made_at, counter AS purged_at
                    FROM records WHERE kind = '{self.kind.name}')"""

    def note(self, tx: Writing, ids: Iterable[str], *, shared: bool, made_at: int | None = None) -> None:
        """Share only ids that peers may have seen."""
        for purged in ids:
            local = not shared and (not self.kind.record(tx, purged) or self.kind.is_local(tx, purged))
            self.kind.put(tx, purged, Purge(made_at=made_at or tx.now), local=local, final=True)


@dataclass(frozen=True)
class Eraser:
    """A hook. They run in the order of the features, so one may add to the ledger of a later feature."""

    # Erases what its ledger names, and says whether there was any.
    erase: Callable[[Writing], bool]


def apply_purges(tx: Writing) -> bool:
    """Say whether anything went, whose bytes are then due a scrub. Call it as SYSTEM, after rows came in."""
    erased = [eraser.erase(tx) for eraser in tx.hooks(Eraser)]
    if any(erased):
        request_scrub(tx)
    return any(erased)


@dataclass(frozen=True)
class LocalLedger:
    """A hook, for a feature that notes its purges in a table of its own, which peers are not told of."""

    table: str
    # The kind of event that tells of a new row there.
    event: str


@dataclass(frozen=True)
class Backups:
    """A hook for whatever keeps copies of the database."""

    # Waits a little for the copies that the node scrubs by itself, and says whether they are clean.
    scrubbed: Callable[[Database], Awaitable[bool]]
    # Given the data folder, lists the copies that no purge reaches. It runs in a thread.
    known: Callable[[Path], list[str]]


class Scrubbed(Model):
    clean: bool
    # The backups that it knows of, which a scrub leaves alone.
    copies: list[str] = []


async def finish_purge(database: Database) -> Scrubbed:
    store, backups = database.store, database.hooks(Backups)
    clean = all(await asyncio.gather(scrub(database.store), *(it.scrubbed(database) for it in backups)))
    copies = [copy for it in backups for copy in await asyncio.to_thread(it.known, store.folder)]
    return Scrubbed(clean=clean, copies=copies)
