"""Real meshes, each with its own store, on loopback."""

import asyncio
import socket
import time

from council_cluster.mesh.directory.listing import Listing
from council_cluster.mesh.membership.timing import Timing
from council_cluster.mesh.mesh import Mesh, MeshConfig
from council_cluster.transport.envelope import Answer
from council_node.core.database import Database
from council_node.core.hooks import Hooks
from council_node.core.status import Health
from council_node.core.transaction import Identity
from council_node.store import Store

COOKIE = "a cookie that only these tests know"


def room(name, uid=None, *, epoch=1, created_at=1):
    return Listing(uid or f"uid-{name}", name, epoch, created_at)


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


async def until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "The condition never held."
        await asyncio.sleep(0.02)


def database(store, node_id, name=None):
    return Database(store, Identity(node_id, name or f"node-{node_id}"), Hooks())


async def echo(envelope, sender):
    return Answer(sender.encode() + b":" + envelope.arguments, failed=envelope.operation == "fail")


def states(mesh):
    return {peer.id: peer.state for peer in mesh.peers()}


def status_of(mesh, node_id):
    return next(node for node in mesh.status().nodes if node.id == node_id)


class Loopback:
    def __init__(self, folder):
        self.folder = folder
        self.meshes = {}
        self.stores = {}

    async def start(
        self, node_id, *seeds, rooms=(), cookie=COOKIE, listen="127.0.0.1:0", answer=echo, advertise=None
    ):
        store = self.stores[node_id] = await Store.open(self.folder / node_id)
        config = MeshConfig(cookie, listen, advertise, seeds=seeds, timing=Timing(min_suspicion=1))
        mesh = Mesh(config, database(store, node_id), answer, lambda: Health(rooms=len(rooms)))
        self.meshes[node_id] = mesh
        await mesh.start(rooms)
        return mesh

    async def cluster(self, node_ids):
        """Nodes that are seeded only with the first, once they all know each other."""
        first = await self.start(node_ids[0])
        meshes = [first, *[await self.start(node_id, first.address) for node_id in node_ids[1:]]]
        await until(lambda: all(list(states(it).values()) == ["alive"] * (len(meshes) - 1) for it in meshes))
        return meshes

    async def stop(self, node_id):
        await self.meshes.pop(node_id).stop()
        await self.stores.pop(node_id).close()

    async def close(self):
        for node_id in list(self.meshes):
            await self.stop(node_id)
