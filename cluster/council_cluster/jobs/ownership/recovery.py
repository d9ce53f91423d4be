import asyncio

from council_cluster.jobs.ownership.adopter import MeshAdopter
from council_cluster.jobs.ownership.orphans import Orphans
from council_cluster.jobs.ownership.rejoining import Rejoining
from council_cluster.jobs.ownership.stepping_down import SteppingDown
from council_cluster.mesh.mesh import Mesh, MeshConfig
from council_cluster.routing.hold import Hold
from council_node.core.context import Context
from council_node.replication.ownership.adopting import Adopter


class Recovery:
    """The jobs by which rooms outlive a lost or restored node."""

    def __init__(self, ctx: Context, mesh: Mesh, config: MeshConfig, hold: Hold) -> None:
        self._ctx = ctx
        self._mesh = mesh
        self._adopter = MeshAdopter(ctx, mesh)
        orphans = Orphans(ctx, mesh, self._adopter)
        self._rejoining = Rejoining(ctx.node, mesh, hold, orphans, has_seeds=bool(config.seeds))

    async def prepare(self) -> None:
        await self._rejoining.prepare()

    def start(self) -> list[asyncio.Task[None]]:
        node = self._ctx.node
        node.services.add(self._adopter, Adopter)
        return [
            node.tasks.keep_running("step down", SteppingDown(self._ctx, self._mesh).follow),
            node.tasks.keep_running("rejoin", self._rejoining.follow),
        ]
