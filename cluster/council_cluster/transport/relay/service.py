"""A node's work as a relay: it joins two streams that others opened to it, and never dials."""

import asyncio
import itertools
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from council_cluster.transport.methods import ACCEPT, CONNECT, LISTEN, REACH
from council_cluster.transport.relay.pipes import Pipe, splice
from council_cluster.transport.server import Server
from council_node.base.tasks import Supervisor
from council_proto.relay_pb2 import Frame

MAX_TUNNELS = 1024
MAX_TUNNELS_PER_CALLER = 128
SETUP_TIMEOUT = 3.0


@dataclass
class _Listener:
    """One `Listen` stream, with the tunnels that lead to its node."""

    tickets: asyncio.Queue[int] = field(default_factory=lambda: asyncio.Queue(MAX_TUNNELS))
    # By ticket: gets the callee's half, and an event to set when the tunnel ends.
    expected: dict[int, asyncio.Future[tuple[Pipe, asyncio.Event]]] = field(default_factory=dict)
    tasks: Supervisor = field(default_factory=Supervisor)


class RelayService:
    def __init__(self, server: Server, on_change: Callable[[str, bool], None]) -> None:
        """`on_change` is told when a node starts or stops listening here."""
        self._on_change = on_change
        self._listeners: dict[str, _Listener] = {}
        self._tunnels: Counter[str] = Counter()  # By caller.
        self._tickets = itertools.count(1)
        self._is_closed = False
        server.serve(REACH, self._on_reach)
        server.serve_duplex(LISTEN, self._on_listen)
        server.serve_duplex(CONNECT, self._on_connect)
        server.serve_duplex(ACCEPT, self._on_accept)

    async def close(self) -> None:
        self._is_closed = True
        for listener in list(self._listeners.values()):
            await listener.tasks.close()

    async def join(self, caller: str, callee: str, pipe: Pipe) -> None:
        """Carry a tunnel until it ends. It ends at once if the callee is not listening, or we are full."""
        listener = self._listeners.get(callee)
        is_full = self._tunnels[caller] >= MAX_TUNNELS_PER_CALLER or self._tunnels.total() >= MAX_TUNNELS
        if listener is None or is_full:
            return
        self._tunnels[caller] += 1
        try:
            await _until_done(listener.tasks.spawn(self._carry(listener, pipe)))
        finally:
            self._tunnels -= Counter([caller])

    async def _carry(self, listener: _Listener, pipe: Pipe) -> None:
        ticket = next(self._tickets)
        accepted = listener.expected[ticket] = asyncio.get_running_loop().create_future()
        try:
            with suppress(TimeoutError, asyncio.QueueFull):
                listener.tickets.put_nowait(ticket)
                async with asyncio.timeout(SETUP_TIMEOUT):
                    other, _ = await accepted
                await splice(pipe, other)
        finally:
            del listener.expected[ticket]
            if accepted.done() and not accepted.cancelled():
                accepted.result()[1].set()

    async def _on_reach(self, request: Frame, sender: str) -> Frame:
        return Frame()

    async def _on_listen(self, pipe: Pipe, sender: str) -> None:
        async def announce() -> None:
            with suppress(OSError):
                await pipe.write(Frame())
                while True:
                    await pipe.write(Frame(ticket=await listener.tickets.get()))

        if self._is_closed:
            return
        earlier = self._listeners.get(sender)
        listener = self._listeners[sender] = _Listener()
        self._on_change(sender, True)
        try:
            if earlier:  # Its connection was lost without our being told, and its tunnels with it.
                await earlier.tasks.close()
            await _until_done(listener.tasks.spawn(announce()))
        finally:
            if self._listeners.get(sender) is listener:
                del self._listeners[sender]
                self._on_change(sender, False)
            await listener.tasks.close()

    async def _on_connect(self, pipe: Pipe, sender: str) -> None:
        await self.join(sender, (await _first_frame(pipe)).callee, pipe)

    async def _on_accept(self, pipe: Pipe, sender: str) -> None:
        ticket = (await _first_frame(pipe)).ticket
        listener = self._listeners.get(sender)
        if listener and (accepted := listener.expected.get(ticket)) and not accepted.done():
            ended = asyncio.Event()
            accepted.set_result((pipe, ended))
            await ended.wait()


async def _first_frame(pipe: Pipe) -> Frame:
    with suppress(TimeoutError):
        async with asyncio.timeout(SETUP_TIMEOUT):
            return await pipe.read() or Frame()
    return Frame()


async def _until_done(task: asyncio.Task[None]) -> None:
    """Unlike `await task`, it returns when someone else cancels the task."""
    try:
        await asyncio.wait([task])
    finally:
        task.cancel()
