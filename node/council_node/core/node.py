"""One node: a store, the services that its features keep, and their background jobs."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from council_node.base.stopping import Stopping
from council_node.base.tasks import Supervisor
from council_node.core.caller import SYSTEM
from council_node.core.catalog import Catalog
from council_node.core.context import Context, Routing
from council_node.core.database import Database
from council_node.core.feature import Feature
from council_node.core.feed.feed import Feed
from council_node.core.home import Home
from council_node.core.hooks import Hooks
from council_node.core.keys.keyring import Keyring
from council_node.core.meter import Meter
from council_node.core.services import Services
from council_node.core.status import HealthReport
from council_node.core.transaction import Identity
from council_node.core.waits import Waits
from council_node.store import Store


class UpToDate(asyncio.Event):
    """Clear while a restored node asks its peers what it has missed. Jobs that act on rooms wait for it."""


class Node:
    """Only the code that wires a process together holds one. All other code is handed its services."""

    def __init__(
        self, store: Store, identity: Identity, features: Sequence[Feature], settings: Sequence[object] = ()
    ) -> None:
        self._features = features
        self.services = services = Services()
        services.add(self)
        services.add(identity)
        self.store = services.add(store)
        self.catalog = services.add(Catalog(features))
        self.hooks = services.add(Hooks.of(features))
        self.database = services.add(Database(store, identity, self.hooks))
        self.read, self.write = self.database.read, self.database.write
        self.tasks = services.add(Supervisor())
        self.keyring = services.add(Keyring(self.database))
        self.feed = services.add(Feed())
        self.stopping = services.add(Stopping())
        services.add(Waits(self.stopping, self.keyring))
        self.health = services.add(HealthReport())
        self.meter = services.add(Meter())
        self.up_to_date = services.add(UpToDate())
        self.up_to_date.set()
        services.add(NodeFactory(features))
        services.add(Home())
        for given in settings:
            services.add(given)
        for feature in features:
            for make in feature.services:
                if (service := services.call(make)) is not None:
                    self.hooks.add(services.add(service))

    @property
    def identity(self) -> Identity:
        return self.database.identity

    def start(self, cluster: Routing) -> None:
        """Start every feature's jobs. One that asks for a `Context` gets its own, and calls as the system."""

        def run(job: Callable[..., Awaitable[None]]) -> Awaitable[None]:
            return self.services.call(job, Context(self, cluster, SYSTEM))

        for feature in self._features:
            for job in feature.jobs:
                self.tasks.keep_running(job.__qualname__, partial(run, job))

    async def close(self) -> None:
        await self.tasks.close()
        await self.services.close()
        await self.store.close()


class NodeFactory:
    """Makes a node of the same features on another store, as a mirror is. It runs no jobs."""

    def __init__(self, features: Sequence[Feature]) -> None:
        self._features = features

    def __call__(self, store: Store, identity: Identity) -> Node:
        return Node(store, identity, self._features)
