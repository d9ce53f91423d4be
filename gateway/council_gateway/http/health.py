"""`/health` and `/ready`."""

from datetime import UTC, datetime

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from council_gateway.http.bodies import json_response
from council_gateway.hub import Hub
from council_node import __version__


def health_routes(hub: Hub) -> list[Route]:
    async def health(request: Request) -> Response:
        if request.scope["caller"] is None:
            return json_response({"status": "ok"})
        node = hub.node
        nodes = hub.router.status().nodes
        return json_response(
            {
                "status": "ok",
                "version": __version__,
                "node": node.identity.name,
                "now": _rfc3339(datetime.now(UTC)),
                "last_integrity_check": node.last_integrity_check and _rfc3339(node.last_integrity_check),
                "heal_count_since_boot": node.heals,
                "cluster_nodes": [one.model_dump(include={"node", "version", "state"}) for one in nodes],
            }
        )

    async def ready(request: Request) -> Response:
        """Never depends on peers: one node's trouble must not take the others out of service."""
        return json_response({"status": "ready"}) if hub.ready else json_response({"status": "unready"}, 503)

    return [Route("/health", health), Route("/ready", ready)]


def _rfc3339(moment: datetime) -> str:
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")
