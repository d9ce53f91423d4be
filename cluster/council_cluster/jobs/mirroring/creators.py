"""Which node sent each room to its home, from memory, since placement does not wait for the database."""

from functools import partial

from council_node.core.caller import SYSTEM
from council_node.core.database import Database
from council_node.core.feed.feed import Feed
from council_node.core.feed.model import RESET
from council_node.core.records.model import RecordId
from council_node.replication.ownership.homebound import CREATORS
from council_node.replication.ownership.withdrawals import hash_of

_PREFIX = RecordId(CREATORS.name, "").subject


class Creators:
    def __init__(self, database: Database, feed: Feed) -> None:
        self._database, self._feed = database, feed
        self._by_hash: dict[str, str] = {}
        # Rises with each change.
        self.version = 0

    def of(self, uid: str) -> str | None:
        return self._by_hash.get(hash_of(uid)) if self._by_hash else None

    async def load(self) -> None:
        known = {it.room_hash: it.node for it in await self._database.read(SYSTEM, CREATORS.select)}
        if known != self._by_hash:
            self._by_hash, self.version = known, self.version + 1

    async def follow(self) -> None:
        with self._feed.subscribe(
            SYSTEM, lambda it: (it.subject or "").startswith(_PREFIX), topics=()
        ) as notices:
            await self.load()
            while True:
                for _, notice in await notices.take():
                    if notice.kind == RESET:
                        await self.load()
                    else:
                        await self._reload(str(notice.subject).removeprefix(_PREFIX))

    async def _reload(self, key: str) -> None:
        if creator := await self._database.read(SYSTEM, partial(CREATORS.get, key=key)):
            self._by_hash[key] = creator.node
            self.version += 1
