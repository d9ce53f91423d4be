"""The one place where a node is wired together, started and stopped."""

import asyncio
import gc
import logging
import os
import signal
import socket
import threading
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

import uvloop

from council_cluster.routing.router import Router
from council_gateway.adapters.embedders import choose_embedder
from council_gateway.adapters.slack import bridging
from council_gateway.api.mcp.endpoint import McpEndpoint
from council_gateway.api.spool.serving import serve_spools
from council_gateway.client.local import forget_local_node, record_local_node
from council_gateway.http.gate import needs_keys
from council_gateway.http.listener import bind, local_url, serving
from council_gateway.http.tls import load_tls
from council_gateway.hub.hub import Hub
from council_gateway.render.reply import renderers
from council_gateway.server.app import build_app
from council_gateway.server.invitations.linker import MeshLinker
from council_gateway.server.own_secrets import own_secrets
from council_gateway.settings import Settings
from council_node import __version__
from council_node.admin import upkeep
from council_node.admin.importing.first_start import import_at_first_start
from council_node.admin.integrity import explaining_damage
from council_node.admin.invitations.model import Linker
from council_node.app import open_node
from council_node.core.caller import SYSTEM
from council_node.core.context import Context
from council_node.core.keys.operator import adopt_operator_key, ensure_operator_key, key_file
from council_node.features.conversations.syncer import SyncSettings
from council_node.features.embeddings.indexer import EmbeddingSettings

log = logging.getLogger(__name__)

# The process is gone within five seconds of a signal, whatever is stuck.
STOP_SECONDS = 4.8


def run(settings: Settings) -> None:
    """Serve until SIGTERM or SIGINT."""
    with explaining_damage(settings.data_dir):
        uvloop.run(_serve(settings))


async def _serve(settings: Settings) -> None:
    stop = asyncio.Event()

    def on_signal() -> None:
        stop.set()
        deadline = threading.Timer(STOP_SECONDS, _stop_abruptly)
        deadline.daemon = True
        deadline.start()

    for signal_number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(signal_number, on_signal)
    async with running_node(settings) as (hub, url):
        # What exists now lives for ever. Left to the collector, it would make every full pass slow.
        gc.freeze()
        print(_banner(hub, url), flush=True)
        log.info("Started", extra={"node": hub.node.identity.name, "url": url})
        await stop.wait()
        log.info("Stopping")
    log.info("Stopped")


def _stop_abruptly() -> None:
    """As safe as a crash: a write is committed before it is acknowledged."""
    log.error("Could not stop in order in time, and is exiting. Acknowledged writes are kept")
    os._exit(1)


@asynccontextmanager
async def running_node(settings: Settings) -> AsyncIterator[tuple[Hub, str]]:
    """Parts stop in the reverse of this order: first no more calls, then the mesh, and the store last."""
    tls = load_tls(settings)
    async with AsyncExitStack() as stack:
        node = await open_node(
            settings.data_dir,
            settings.node_name,
            SyncSettings(settings.sync_seconds, lambda: own_secrets(settings)),
            EmbeddingSettings(choose_embedder(settings), settings.embed_min_closeness),
        )
        stack.push_async_callback(node.close)
        listener: socket.socket = stack.enter_context(bind(settings))
        if settings.operator_key:
            await adopt_operator_key(node.database, settings.operator_key.get_secret_value())
        await ensure_operator_key(node.database)
        await upkeep.measure(node.store, node.health)

        router = Router(node)
        stack.push_async_callback(router.leave)
        node.services.add(linker := MeshLinker(router, settings), Linker)
        await linker.start()
        await stack.enter_async_context(bridging(node.services, settings))
        own = Context(node, router, SYSTEM)
        importing = await own.with_services(import_at_first_start, own, settings.db)
        node.start(router)
        hub = Hub(router, settings)
        node.tasks.keep_running("spools", lambda: serve_spools(hub))
        renderers()
        mcp = McpEndpoint(hub)
        await stack.enter_async_context(mcp.running())
        url = local_url(listener, tls)
        record_local_node(settings.data_dir, url, tls.certificate if tls else None)
        stack.callback(forget_local_node, settings.data_dir)
        await stack.enter_async_context(serving(build_app(hub, mcp), listener, tls))
        hub.ready = importing is None
        if importing:
            importing.add_done_callback(lambda task: setattr(hub, "ready", not task.cancelled()))
        try:
            yield hub, url
        finally:
            hub.ready = False
            node.stopping.set()


def _banner(hub: Hub, url: str) -> str:
    mesh = hub.router.mesh
    access = (
        "open to anyone who can connect"
        if hub.settings.auth == "open"
        else "no key is needed by you, on this machine"
    )
    if needs_keys(hub.settings):
        access = f"keys only. Make one with `council keys add NAME`. The operator's is in {key_file(hub.node.database)}"
    header = ' --header "Authorization: Bearer KEY"' if needs_keys(hub.settings) else ""
    return f"""\
Council Mesh {__version__}, node {hub.node.identity.name}

  Web    {url}/  (`council open` signs you in)
  MCP    {url}/mcp
  Access {access}
  Data   {hub.settings.data_dir}
  Mesh   {mesh.address if mesh else "off"}

Connect agents:
  council connect       sets up the agent programs on this machine
Or one by hand:
  claude mcp add --scope user --transport http council {url}/mcp{header}

Link another machine:
  council invite        here, which prints a token
  council join TOKEN    there
"""
