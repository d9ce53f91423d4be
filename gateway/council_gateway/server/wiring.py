"""The one place where a node is wired together, started and stopped."""

import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from council_cluster.cluster import Cluster
from council_gateway.adapters.embedders import choose_embedder
from council_gateway.adapters.notifiers import notifying
from council_gateway.adapters.slack import bridging
from council_gateway.api.mcp.endpoint import McpEndpoint
from council_gateway.api.spool.serving import serve_spools
from council_gateway.client.local import forget_local_node, record_local_node
from council_gateway.http.listener import bind, local_url, serving
from council_gateway.http.tls import load_tls
from council_gateway.hub.hub import Hub
from council_gateway.render.reply import renderers
from council_gateway.server.app import build_app
from council_gateway.server.invitations.invitations import MeshInvitations
from council_gateway.server.own_secrets import own_secrets
from council_gateway.settings import Settings
from council_node.admin import upkeep
from council_node.admin.backups.schedule import BackupSettings
from council_node.admin.importing.first_start import import_at_first_start
from council_node.admin.invitations.operations import Invitations
from council_node.app import open_node
from council_node.base.errors import HubError
from council_node.core.caller import SYSTEM
from council_node.core.context import Context
from council_node.core.keys.operator import adopt_operator_key, ensure_operator_key
from council_node.core.node import Node
from council_node.core.people import name_node_person
from council_node.features.conversations.syncer import SyncSettings
from council_node.features.embeddings.indexer import EmbeddingSettings
from council_node.features.sessions.registry import SessionSettings
from council_node.replication.runs.forks import Forks


@asynccontextmanager
async def running_node(settings: Settings) -> AsyncIterator[tuple[Hub, str]]:
    """Parts stop in the reverse of this order: first no more calls, then the mesh, and the store last."""
    tls = load_tls(settings)
    async with AsyncExitStack() as stack:
        node = await open_node(
            settings.data_dir,
            settings.node_name,
            SyncSettings(settings.sync_seconds, lambda: own_secrets(settings)),
            BackupSettings(settings.backup_hours, settings.backup_keep, settings.backup_dir),
            SessionSettings(settings.session_silence_seconds),
            EmbeddingSettings(choose_embedder(settings), settings.embed_min_closeness),
        )
        stack.push_async_callback(node.close)
        listener: socket.socket = stack.enter_context(bind(settings))
        await name_node_person(node.database, settings.person_name)
        if settings.operator_key:
            await adopt_operator_key(node.database, settings.operator_key.get_secret_value())
        await ensure_operator_key(node.database)
        with suppress(HubError):  # A node starts on a full disk too.
            await node.services[Forks].lineage()
        await upkeep.measure(node.store, node.health)

        cluster, invitations = _wire_cluster(node, settings)
        router = cluster.router
        stack.push_async_callback(cluster.leave)
        await invitations.start()
        await stack.enter_async_context(bridging(node.services, settings))
        own = Context(node, router, SYSTEM)
        importing = await own.with_services(import_at_first_start, own, settings.db)
        node.start(router)
        hub = Hub(router, settings)
        node.tasks.keep_running("spools", lambda: serve_spools(hub))
        renderers()
        mcp = McpEndpoint(hub)
        await stack.enter_async_context(mcp.transport.running())
        url = local_url(listener, tls)
        await stack.enter_async_context(notifying(own, settings, url))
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


@asynccontextmanager
async def offline_node(settings: Settings) -> AsyncIterator[Hub]:
    """For a command on the data folder. It holds the folder's lock, but opens no port and runs no job."""
    node = await open_node(settings.data_dir, settings.node_name)
    try:
        yield Hub(_wire_cluster(node, settings)[0].router, settings)
    finally:
        await node.close()


def _wire_cluster(node: Node, settings: Settings) -> tuple[Cluster, MeshInvitations]:
    cluster = Cluster(node)
    return cluster, node.services.add(node.services.call(MeshInvitations, cluster, settings), Invitations)
