"""Limits on one HTTP connection. Uvicorn alone would hold a slow or endless request for ever."""

import asyncio
import resource
from contextlib import suppress
from typing import Any

from starlette.types import Receive, Scope, Send
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from council_gateway.http.bodies import error_response
from council_gateway.http.peer_user import Peer
from council_node.base.errors import Busy
from council_node.base.stopping import Signal

MAX_CONNECTIONS = 4096
# So many more are told that the node is busy. Any beyond them are dropped.
MAX_TURNED_AWAY = 1024
# For the databases, peers and logs.
OTHER_FILES = 1024
MAX_HEADER_BYTES = 64 * 1024
MAX_PIPELINED = 32
# For a request to arrive whole, and for a reply that is backed up to be taken.
PATIENCE_SECONDS = 60.0


def allow_enough_files() -> None:
    """Many systems start a process with 256 or 1,024, and a crowd of clients would leave none for peers."""
    wanted = MAX_CONNECTIONS + MAX_TURNED_AWAY + OTHER_FILES
    allowed, ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= allowed < wanted:
        with suppress(OSError, ValueError):
            raised = wanted if ceiling == resource.RLIM_INFINITY else min(wanted, ceiling)
            resource.setrlimit(resource.RLIMIT_NOFILE, (raised, ceiling))


async def _turn_away(scope: Scope, receive: Receive, send: Send) -> None:
    reason = f"This node is busy: it has its limit of {MAX_CONNECTIONS:,} connections. Retry in 5 s."
    response = error_response(Busy(reason, retry_after=5))
    response.headers["Connection"] = "close"
    # Closing with a body unread would reset the connection, and the reply with it.
    while (await receive()).get("more_body"):
        pass
    await response(scope, receive, send)


class BoundedConnection(HttpToolsProtocol):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._header_bytes = 0
        self._hangup = Signal()
        self._deadlines: dict[str, asyncio.TimerHandle] = {}

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        # Uvicorn copies this into the scope of each request.
        self.app_state = {"peer": Peer(transport), "hangup": self._hangup}
        self._expect("request")
        if len(self.connections) > MAX_CONNECTIONS + MAX_TURNED_AWAY:
            transport.abort()
        elif len(self.connections) > MAX_CONNECTIONS:
            self.app = _turn_away

    def connection_lost(self, exc: Exception | None) -> None:
        for what in list(self._deadlines):
            self._settle(what)
        self._hangup.set()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._header_bytes += len(data)
        super().data_received(data)
        if len(self.pipeline) > MAX_PIPELINED:
            self.transport.abort()
        elif self._header_bytes > MAX_HEADER_BYTES and not self.transport.is_closing():
            self.send_400_response(f"The headers are over the limit of {MAX_HEADER_BYTES:,} bytes.")

    def on_message_begin(self) -> None:
        self._expect("request")
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._header_bytes = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._header_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._settle("request")
        super().on_message_complete()

    def pause_writing(self) -> None:
        self._expect("reading")
        super().pause_writing()

    def resume_writing(self) -> None:
        self._settle("reading")
        super().resume_writing()

    def _expect(self, what: str) -> None:
        if what not in self._deadlines:
            self._deadlines[what] = self.loop.call_later(PATIENCE_SECONDS, self.transport.abort)

    def _settle(self, what: str) -> None:
        if deadline := self._deadlines.pop(what, None):
            deadline.cancel()
