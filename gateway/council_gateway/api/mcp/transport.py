"""The SDK's transport, loaded at first need: a node starts sooner and smaller without it."""

import asyncio
import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module

from starlette.types import ASGIApp, Receive, Scope, Send

from council_gateway.hub.hub import Hub


class SdkTransport:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._wanted = asyncio.Event()
        self._app: asyncio.Future[ASGIApp] = asyncio.get_running_loop().create_future()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        # The SDK's task group must be entered and left by one task.
        task = asyncio.create_task(self._run(), name="mcp")
        try:
            yield
        finally:
            task.cancel()
            await asyncio.wait([task])

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._wanted.set()
        app = await asyncio.shield(self._app)
        await app(scope, receive, send)

    async def _run(self) -> None:
        await self._wanted.wait()
        try:
            server = await asyncio.to_thread(import_module, "council_gateway.api.mcp.server")
        except Exception as error:
            self._app.set_exception(error)
            return
        gc.freeze()  # As after start-up.
        manager = server.build_transport(self._hub)
        async with manager.run():
            self._app.set_result(manager.handle_request)
            await asyncio.Future()
