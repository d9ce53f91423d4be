import asyncio

from council_cluster.custody.adopter import MeshAdopter
from council_cluster.custody.orphans import Orphans
from council_cluster.custody.stepping_down import SteppingDown
from council_cluster.mesh import Mesh
from council_node.context import Context


def start_recovery(ctx: Context, mesh: Mesh) -> list[asyncio.Task[None]]:
    """Start the jobs by which rooms outlive a lost or restored node."""
    ctx.node.adopter = adopter = MeshAdopter(ctx, mesh)
    return [
        ctx.node.keep_running("step down", SteppingDown(ctx, mesh).follow),
        ctx.node.keep_running("orphans", Orphans(ctx, mesh, adopter).follow),
    ]
