from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from council_gateway.api.dashboard.routes import dashboard_routes
from council_gateway.api.events import event_routes
from council_gateway.api.health import health_routes
from council_gateway.api.mcp.endpoint import McpEndpoint
from council_gateway.api.metrics import metrics_routes
from council_gateway.api.rest import rest_routes
from council_gateway.http.bodies import error_response, json_response
from council_gateway.http.gate import Gate
from council_gateway.http.request_ids import RequestIds
from council_gateway.hub.hub import Hub
from council_node.base.errors import HubError

MCP_PATHS = ("/mcp", "/mcp/")


def routes(hub: Hub) -> list[BaseRoute]:
    """All but MCP's."""
    services = hub.node.services
    return [
        *services.call(event_routes, hub),
        *rest_routes(hub),
        *services.call(health_routes, hub),
        *services.call(metrics_routes, hub),
        *dashboard_routes(hub),
    ]


def build_app(hub: Hub, mcp: McpEndpoint) -> ASGIApp:
    app = Starlette(routes=routes(hub), exception_handlers={HubError: _failed, HTTPException: _no_such_route})

    async def dispatch(scope: Scope, receive: Receive, send: Send) -> None:
        """Most calls are to MCP, which needs none of Starlette's layers."""
        await (mcp if scope["path"] in MCP_PATHS else app)(scope, receive, send)

    return RequestIds(Gate(dispatch, hub))


async def _failed(request: Request, error: Exception) -> Response:
    assert isinstance(error, HubError)
    return error_response(error)


async def _no_such_route(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    message = f"{error.detail}. Agents connect to /mcp, and programs POST to /api/v1/<tool>."
    code = error.detail.lower().replace(" ", "_")
    return json_response(
        {"error": {"code": code, "message": message}}, error.status_code, dict(error.headers or {})
    )
