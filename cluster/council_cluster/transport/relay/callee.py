"""The end of a tunnel that cannot be dialled: it listens at a relay, and passes callers to its own mesh port."""

import asyncio
from collections.abc import Callable
from contextlib import closing, suppress

from council_cluster.transport.address import Address
from council_cluster.transport.client import Client
from council_cluster.transport.envelope import Unreachable
from council_cluster.transport.methods import ACCEPT, LISTEN
from council_cluster.transport.relay.pipes import socket_pipe, splice
from council_node.base.tasks import Supervisor
from council_proto.relay_pb2 import Frame

MAX_TUNNELS = 512  # Through one relay.


class Callee:
    """One stay at one relay."""

    def __init__(self, client: Client, relay: str, mesh_port: Address) -> None:
        self.is_listening = False
        self.was_used = False
        self._client = client
        self._relay = relay
        self._mesh_port = mesh_port
        self._tunnels = 0

    async def listen(self, on_listening: Callable[[], None]) -> None:
        """Returns once the stream has ended, for whatever reason."""
        tasks = Supervisor()
        try:
            with suppress(Unreachable), self._client.duplex(self._relay, LISTEN) as pipe:
                while (frame := await pipe.read()) is not None:
                    if not self.is_listening:
                        self.is_listening = True
                        on_listening()
                    elif self._tunnels < MAX_TUNNELS:
                        self.was_used = True
                        tasks.spawn(self._accept(frame.ticket))
        finally:
            self.is_listening = False
            await tasks.close()

    async def _accept(self, ticket: int) -> None:
        self._tunnels += 1
        try:
            with suppress(Unreachable, OSError):
                reader, writer = await asyncio.open_connection(*self._mesh_port)
                with closing(writer), self._client.duplex(self._relay, ACCEPT) as pipe:
                    await pipe.write(Frame(ticket=ticket))
                    await splice(pipe, socket_pipe(reader, writer))
        finally:
            self._tunnels -= 1
