"""The end of a purge: scrubbing this node's files, and saying which copies are left."""

import asyncio
from pathlib import Path

from council_node.base.model import Model
from council_node.core.database import Database
from council_node.core.scrubbing import scrub


class Backups:
    """A hook for whatever keeps copies of the database."""

    async def scrubbed(self, database: Database) -> bool:
        """Wait a little for the copies that the node scrubs by itself, and say whether they are clean."""
        return True

    def known(self, folder: Path) -> list[str]:
        """The copies that no purge reaches. This runs in a thread."""
        return []


class Scrubbed(Model):
    clean: bool
    # The backups that it knows of, which a scrub leaves alone.
    copies: list[str] = []


async def finish_purge(database: Database) -> Scrubbed:
    store, backups = database.store, database.hooks(Backups)
    clean = all(await asyncio.gather(scrub(database.store), *(it.scrubbed(database) for it in backups)))
    copies = [copy for it in backups for copy in await asyncio.to_thread(it.known, store.folder)]
    return Scrubbed(clean=clean, copies=copies)
