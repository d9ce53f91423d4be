"""A node's store, read and written on behalf of a caller."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from council_node.core.caller import Caller
from council_node.core.hooks import Hooks
from council_node.core.transaction import Identity, Reading, Writing
from council_node.store import Store

T = TypeVar("T")


@dataclass
class Database:
    store: Store
    identity: Identity
    hooks: Hooks

    async def read(self, caller: Caller, work: Callable[[Reading], T]) -> T:
        return await self.store.read(lambda db: work(Reading(db, caller, self.identity, self.hooks)))

    async def write(self, caller: Caller, work: Callable[[Writing], T], *, bulk: bool = False) -> T:
        return await self.store.write(
            lambda tx: work(Writing(tx, caller, self.identity, self.hooks)), bulk=bulk
        )
