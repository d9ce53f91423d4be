"""`POST /api/v1/<tool>`: a tool's arguments as JSON in, its typed result out."""

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from council_gateway.api.openapi import openapi
from council_gateway.http.bodies import json_response, parse_json, read_body
from council_gateway.http.gate import caller_of
from council_gateway.hub.hub import Hub
from council_node.app import catalog
from council_node.base.errors import InvalidArgument
from council_node.core.caller import Access, Caller


def _caller(request: Request) -> Caller:
    """A person calls from one of the node's pages, or with an operator's key, and is no agent's session."""
    caller = caller_of(request)
    if (
        (caller.key_id or "origin" in request.headers)
        and caller.may(Access.MANAGE)
        and not caller.introduction
    ):
        return caller.model_copy(update={"in_person": True})
    return caller


def rest_routes(hub: Hub) -> list[Route]:
    async def call(request: Request) -> Response:
        with hub.noting_refusal():
            body = await read_body(request)
            tool = catalog().find_tool(request.path_params["tool"])
        with hub.noting_refusal(tool.name):
            given = parse_json(body) if body.strip() else {}
            if not isinstance(given, dict):
                raise InvalidArgument("The request body must be a JSON object of the tool's arguments.")
        _, result = await hub.call(tool, given, _caller(request))
        return Response(result.model_dump_json(by_alias=True), media_type="application/json")

    def spec(request: Request) -> Response:
        return json_response(openapi())

    return [Route("/api/v1/openapi.json", spec), Route("/api/v1/{tool}", call, methods=["POST"])]
