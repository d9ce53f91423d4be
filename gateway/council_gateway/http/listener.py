"""The HTTP socket, and uvicorn on it as one part among others."""

import asyncio
import ipaddress
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

import uvicorn
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from council_cluster.transport.address import Address
from council_gateway.http.bodies import json_response
from council_gateway.http.connection import BoundedConnection, allow_enough_files
from council_gateway.http.tls import Tls
from council_gateway.settings import Settings
from council_node.base.errors import OutcomeUnknown, StartupError
from council_node.base.tasks import until_beat
from council_node.base.waiting import wait_until_set

# How long calls in progress get to finish at shutdown.
DRAIN_SECONDS = 2
# And those that do not, to be told so.
REFUSAL_SECONDS = 1
# Longer than clients and proxies keep an idle connection, so that it is they who close it.
KEEP_ALIVE_SECONDS = 95
_CUT_SHORT = (
    "This node shut down before the call ended, so it is unknown whether a write was applied. "
    "Repeat it with the same request_id, or read first."
)


def bind(settings: Settings) -> socket.socket:
    host, port = settings.http_host, settings.http_port
    both = not host and socket.has_dualstack_ipv6()
    family = socket.AF_INET6 if both or ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048, dualstack_ipv6=both)
    except OSError as error:
        raise StartupError(
            f"Cannot listen on {settings.http_addr}: {error.strerror}. "
            "Stop what is using the port, or set COUNCIL_HTTP_ADDR to another."
        ) from error


def local_url(listener: socket.socket, tls: Tls | None) -> str:
    """How a program on this machine reaches the listener."""
    host, port = listener.getsockname()[:2]
    if ipaddress.ip_address(host).is_unspecified:
        ipv6_only = ":" in host and listener.getsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY)
        host = "::1" if ipv6_only else "127.0.0.1"
    return f"{'https' if tls else 'http'}://{Address(host, port)}"


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self.closing = asyncio.Event()

    async def main_loop(self) -> None:
        """uvicorn's own wakes ten times a second to look for a signal. The Date header needs only one."""
        while not self.closing.is_set():
            await self.on_tick(0)
            await wait_until_set(self.closing, until_beat(1))

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # Signals stop the whole node, in order.


def _answering_when_cancelled(app: ASGIApp) -> ASGIApp:
    """Answers a call that outlasts the drain, where uvicorn would log a traceback and say 500."""

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        begun = False

        async def sending(message: Message) -> None:
            nonlocal begun
            begun = True
            await send(message)

        try:
            await app(scope, receive, sending)
        except asyncio.CancelledError:
            if not begun:
                error = {"code": OutcomeUnknown.code, "message": _CUT_SHORT}
                await json_response({"error": error}, OutcomeUnknown.status)(scope, receive, send)

    return answer


@asynccontextmanager
async def serving(app: ASGIApp, listener: socket.socket, tls: Tls | None) -> AsyncIterator[None]:
    allow_enough_files()
    config = uvicorn.Config(
        _answering_when_cancelled(app),
        http=BoundedConnection,
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=DRAIN_SECONDS + REFUSAL_SECONDS,
    )
    config.load()
    config.ssl = tls.context if tls else None
    server = _Server(config)
    task = asyncio.create_task(server.serve([listener]))
    try:
        yield
    finally:
        server.closing.set()
        await asyncio.wait([task], timeout=DRAIN_SECONDS)
        for request in server.server_state.tasks:
            request.cancel()
        await task
