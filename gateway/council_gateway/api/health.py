"""`/health` and `/ready`."""

from datetime import UTC, datetime

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from council_gateway.http.bodies import json_response
from council_gateway.http.gate import caller_of
from council_gateway.hub.hub import Hub
from council_node import __version__
from council_node.admin.integrity import Checks
from council_node.core.caller import Access, Caller
from council_node.core.database import Database
from council_node.features.embeddings.indexer import Indexer
from council_node.features.embeddings.table import coverage


def health_routes(hub: Hub, checks: Checks, indexer: Indexer | None) -> list[Route]:
    async def health(request: Request) -> Response:
        if not caller_of(request).may(Access.READ_SHARED):
            return json_response({"status": "ok"})
        nodes = hub.router.status().nodes
        return json_response(
            {
                "status": "ok",
                "version": __version__,
                "node": hub.database.identity.name,
                "now": _rfc3339(datetime.now(UTC)),
                "last_integrity_check": checks.last and _rfc3339(checks.last),
                "heal_count_since_boot": checks.heals,
                "cluster_nodes": [one.model_dump(include={"node", "version", "state"}) for one in nodes],
            }
            | await _embedding(hub.database, indexer, caller_of(request))
        )

    async def ready(request: Request) -> Response:
        """Never depends on peers: one node's trouble must not take the others out of service."""
        return json_response({"status": "ready"}) if hub.ready else json_response({"status": "unready"}, 503)

    return [Route("/health", health), Route("/ready", ready)]


async def _embedding(database: Database, indexer: Indexer | None, caller: Caller) -> dict[str, object]:
    if indexer is None:
        return {}
    done = await database.read(caller, coverage)
    return {
        "embedding_coverage": {
            "messages": f"{done.msg_indexed}/{done.msg_total}",
            "rooms": f"{done.room_indexed}/{done.room_total}",
            "running": done.msg_indexed + done.msg_refused < done.msg_total and not indexer.trouble,
            "model": indexer.embedder.name,
            "error": indexer.trouble,
        }
    }


def _rfc3339(moment: datetime) -> str:
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")
