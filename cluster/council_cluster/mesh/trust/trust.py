"""The parts of this package, wired together."""

from council_cluster.mesh.membership.driver import MembershipDriver
from council_cluster.mesh.trust.catching_up import CatchingUp
from council_cluster.mesh.trust.driver import TrustDriver
from council_cluster.mesh.trust.introductions import Introductions
from council_cluster.mesh.trust.rotator import Rotator
from council_cluster.transport.client import Client
from council_cluster.transport.server import Server
from council_node.core.database import Database


class Trust:
    def __init__(
        self,
        database: Database,
        membership: MembershipDriver,
        client: Client,
        server: Server,
        setting: str | None,
    ) -> None:
        """`setting` names the one that gives this node its cookie, if one does."""
        self.driver = driver = TrustDriver(database, client, server)
        self._introductions = Introductions(driver, membership, client, server, setting is not None)
        self._catching_up = CatchingUp(driver, membership.view, client, server)
        self.rotate = Rotator(driver, self._introductions, membership.view, client, setting).rotate
        self.load, self.watchers, self.warnings = driver.load, driver.watchers, self._catching_up.warnings

    @property
    def cookie(self) -> str:
        return self.driver.cookies[0].text

    def is_shut_out(self, node_id: str) -> bool:
        return node_id in self.driver.evicted or self._catching_up.was_left_out(node_id)

    def has_old_cookie(self, node_id: str) -> bool:
        return node_id in self.driver.state.behind or self.is_shut_out(node_id)

    def start(self) -> None:
        self.driver.start()
        self._catching_up.start()

    async def stop(self) -> None:
        await self._introductions.stop()
        await self._catching_up.stop()
        await self.driver.stop()
