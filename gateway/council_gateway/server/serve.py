"""Running a node as a process: its signals, and what it prints at the start."""

import asyncio
import gc
import logging
import os
import signal
import threading

import uvloop

from council_gateway.http.gate import needs_keys
from council_gateway.hub.hub import Hub
from council_gateway.server.wiring import running_node
from council_gateway.settings import Settings
from council_node import __version__
from council_node.admin.integrity import explaining_damage
from council_node.core.keys.operator import key_file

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
  council invite --once   here, which prints a token
  council join TOKEN      there
"""
