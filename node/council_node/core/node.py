"""One hub: its identity, its store and the work that it does in the background."""

import asyncio
import logging
import secrets
from collections.abc import Awaitable, Callable
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar

from council_node.admin.integrity import check_if_suspect
from council_node.admin.invitations.model import Linker
from council_node.admin.status.history import History
from council_node.base.stopping import Stopping
from council_node.core.caller import Caller
from council_node.core.feed.feed import Feed
from council_node.core.feed.reporter import Reporter
from council_node.core.keys.keyring import Keyring
from council_node.core.meter import Meter
from council_node.core.status import Health
from council_node.core.transaction import Identity, Reading, Writing
from council_node.features.conversations.syncer import Syncer
from council_node.features.embeddings.indexer import Indexer
from council_node.features.presence.registry import Presence
from council_node.features.search.index import WordIndexer
from council_node.features.slack.port import Slack
from council_node.replication.mirrors.mirror_set import MirrorSet
from council_node.replication.mirrors.protocol import Mirrored
from council_node.replication.ownership.adopting import Adopter
from council_node.store import Store, Transaction

if TYPE_CHECKING:
    from council_node.replication.ownership.transfer_runner import TransferRunner

T = TypeVar("T")

log = logging.getLogger(__name__)

RESTART_SECONDS = 1.0


class Node:
    def __init__(self, store: Store, identity: Identity) -> None:
        self.store = store
        self.identity = identity
        self.keyring = Keyring(store, identity)
        self.feed = Feed()
        self.words = WordIndexer(store)
        self.presence = Presence(identity.name)
        self.stopping = Stopping()
        # Clear while a restored node asks its peers what it has missed. Jobs that act on rooms wait for it.
        self.up_to_date = asyncio.Event()
        self.up_to_date.set()
        self.health = Health()
        self.meter = Meter()
        self.history = History(self.feed)
        self.syncer = Syncer(self)
        self.shelf = MirrorSet(store.folder)
        self.last_integrity_check: datetime | None = None
        self.heals = 0
        # None without an embedder.
        self.indexer: Indexer | None = None
        # Set by whoever wires the node to a mesh.
        self.linker: Linker | None = None
        self.mirrored: Mirrored | None = None
        self.adopter: Adopter | None = None
        self.keeper: TransferRunner | None = None
        # None without a bot token.
        self.slack: Slack | None = None
        self._background: set[asyncio.Task[None]] = set()

    @classmethod
    async def open(cls, folder: Path, name: str) -> Self:
        store = await Store.open(folder)
        try:
            healed = await check_if_suspect(store)
            node = cls(store, Identity(await store.write(_node_id), name))
            node.heals += healed
            reporter = Reporter(store, node.identity, node.feed)
            await reporter.start_over()
            node.keep_running("feed", reporter.follow)
            node.keep_running("history", node.history.follow)
            node.keep_running("words", node.words.follow)
            return node
        except BaseException:
            await store.close()
            raise

    async def read(self, caller: Caller, work: Callable[[Reading], T]) -> T:
        return await self.store.read(lambda db: work(Reading(db, caller, self.identity)))

    async def write(self, caller: Caller, work: Callable[[Writing], T], *, bulk: bool = False) -> T:
        return await self.store.write(lambda tx: work(Writing(tx, caller, self.identity)), bulk=bulk)

    def report_health(self, **figures: float) -> None:
        """Each feature reports its own fields of `Health`, whenever they change."""
        self.health = self.health.model_copy(update=figures)

    def keep_running(self, name: str, job: Callable[[], Awaitable[None]]) -> asyncio.Task[None]:
        """Run a job until it returns or the node closes. If it fails, log that and start it again."""

        async def supervise() -> None:
            pause = RESTART_SECONDS
            while True:
                try:
                    return await job()
                except Exception:
                    log.exception("A background job failed and will start again", extra={"job": name})
                await asyncio.sleep(pause)
                pause = min(2 * pause, 60)

        task = asyncio.create_task(supervise(), name=name)
        self._background.add(task)
        task.add_done_callback(self._background.discard)
        return task

    async def close(self) -> None:
        for task in self._background:
            task.cancel()
        await asyncio.gather(*self._background, return_exceptions=True)
        if self.indexer:
            await self.indexer.close()
        await self.shelf.close()
        await self.store.close()


def _node_id(tx: Transaction) -> str:
    tx.db.execute("INSERT OR IGNORE INTO meta VALUES ('node_id', ?)", (secrets.token_hex(8),))
    return str(tx.db.execute("SELECT value FROM meta WHERE key = 'node_id'").fetchone()[0])
