"""`POST /api/v1/<tool>`: a tool's arguments as JSON in, its typed result out."""

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from council_gateway.api.for_pages import AUDIENCE_HEADER, call_for_page
from council_gateway.api.openapi import openapi
from council_gateway.http.bodies import json_response, parse_json, read_body
from council_gateway.http.people import as_person
from council_gateway.hub.hub import Hub
from council_node.app import catalog
from council_node.base.errors import InvalidArgument


def rest_routes(hub: Hub) -> list[Route]:
    async def call(request: Request) -> Response:
        with hub.noting_refusal():
            body = await read_body(request)
            tool = catalog().find_tool(request.path_params["tool"])
        with hub.noting_refusal(tool.name):
            given = parse_json(body) if body.strip() else {}
            if not isinstance(given, dict):
                raise InvalidArgument("The request body must be a JSON object of the tool's arguments.")
        caller = as_person(hub, request)
        if request.headers.get(AUDIENCE_HEADER) == "page":
            result = await call_for_page(hub, tool, given, caller)
        else:
            _, result = await hub.call(tool, given, caller)
        return Response(result.model_dump_json(by_alias=True), media_type="application/json")

    def spec(request: Request) -> Response:
        return json_response(openapi())

    return [Route("/api/v1/openapi.json", spec), Route("/api/v1/{tool}", call, methods=["POST"])]
