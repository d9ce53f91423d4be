"""The calling end of tunnels. gRPC can only dial an address, so each peer and relay get a loopback port."""

import asyncio
import socket
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial

from council_cluster.transport.client import Client
from council_cluster.transport.envelope import Unreachable
from council_cluster.transport.methods import CONNECT
from council_cluster.transport.options import TUNNEL_PREFIX
from council_cluster.transport.relay.pipes import socket_pipe, splice
from council_cluster.transport.relay.service import RelayService
from council_cluster.transport.routes import BACK
from council_node.base.tasks import Supervisor
from council_proto.relay_pb2 import Frame


class Caller:
    def __init__(self, client: Client, service: RelayService) -> None:
        self._client = client
        self._service = service
        self._ports: dict[tuple[str, str], tuple[str, asyncio.Task[None]]] = {}  # By peer and relay.
        self._tasks = Supervisor()

    def address(self, node_id: str, relay: str) -> str:
        """An address that leads to the node through that relay."""
        if (node_id, relay) not in self._ports:
            port = socket.create_server(("127.0.0.1", 0))
            serving = self._tasks.spawn(self._serve(port, node_id, relay))
            serving.add_done_callback(lambda _: port.close())
            self._ports[node_id, relay] = f"{TUNNEL_PREFIX}{port.getsockname()[1]}", serving
        return self._ports[node_id, relay][0]

    def close_ports(self, is_needed: Callable[[str, str], bool]) -> None:
        """Tunnels that are open go on."""
        for key in [key for key in self._ports if not is_needed(*key)]:
            self._ports.pop(key)[1].cancel()

    async def close(self) -> None:
        await self._tasks.close()

    async def _serve(self, port: socket.socket, node_id: str, relay: str) -> None:
        with closing(await asyncio.start_server(partial(self._on_connection, node_id, relay), sock=port)):
            await asyncio.Future()

    def _on_connection(
        self, node_id: str, relay: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        async def tunnel() -> None:
            local = socket_pipe(reader, writer)
            if relay == BACK:
                await self._service.join(node_id, node_id, local)  # It counts against that peer's share.
            else:
                with suppress(Unreachable, OSError), self._client.duplex(relay, CONNECT) as pipe:
                    await pipe.write(Frame(callee=node_id))
                    await splice(local, pipe)

        self._tasks.spawn(tunnel()).add_done_callback(lambda _: writer.close())
