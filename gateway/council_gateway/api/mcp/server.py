"""The SDK's low-level server, with handlers that come from the declarations."""

from typing import Any

import mcp_types as types
from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from mcp.shared.exceptions import MCPError
from starlette.requests import Request

from council_gateway.api.mcp.listing import instructions, listed_tools
from council_gateway.api.mcp.plain import SERVER_NAME
from council_gateway.api.mcp.resources import MARKDOWN, RESOURCES, TEMPLATES, resource_text
from council_gateway.api.schemas import input_schema
from council_gateway.hub.hub import Hub
from council_gateway.render.reader import Reader
from council_gateway.render.reply import reply_to
from council_node import __version__
from council_node.app import catalog
from council_node.base import limits
from council_node.rooms.operations.listing import ListRooms, list_rooms

Context = ServerRequestContext[Any, Any]


def build_transport(hub: Hub) -> StreamableHTTPSessionManager:
    return StreamableHTTPSessionManager(
        build_server(hub),
        json_response=True,
        stateless=True,
        # The gate has checked Host and Origin, as it does for every route.
        security_settings=TransportSecuritySettings(enable_dns_rebinding_protection=False),
    )


def build_server(hub: Hub) -> Server[Any]:
    async def with_instructions(ctx: Context, call_next: CallNext) -> HandlerResult:
        """The SDK's own are the same for every client."""
        result = await call_next(ctx)
        if ctx.method in ("initialize", "server/discover") and isinstance(result, dict):
            reader = _reader(ctx)
            return result | {
                "instructions": instructions(reader, cluster_wide=hub.surveys_cluster(reader.caller))
            }
        return result

    async def list_tools(ctx: Context, params: Any) -> types.ListToolsResult:
        reader = _reader(ctx)
        return types.ListToolsResult(
            tools=listed_tools(reader, cluster_wide=hub.surveys_cluster(reader.caller))
        )

    async def call_tool(ctx: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        reply = await reply_to(hub, params.name, params.arguments or {}, _reader(ctx))
        return types.CallToolResult(content=[types.TextContent(text=reply.text)], is_error=reply.is_error)

    async def list_resources(ctx: Context, params: Any) -> types.ListResourcesResult:
        return types.ListResourcesResult(resources=RESOURCES)

    async def list_resource_templates(ctx: Context, params: Any) -> types.ListResourceTemplatesResult:
        return types.ListResourceTemplatesResult(resource_templates=TEMPLATES)

    async def read_resource(
        ctx: Context, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        text = await resource_text(hub, params.uri, _reader(ctx))
        if text is None:
            raise MCPError(types.INVALID_PARAMS, f"There is no resource {params.uri!r}.", {"uri": params.uri})
        return types.ReadResourceResult(
            contents=[types.TextResourceContents(uri=params.uri, mime_type=MARKDOWN, text=text)]
        )

    async def list_prompts(ctx: Context, params: Any) -> types.ListPromptsResult:
        return types.ListPromptsResult(prompts=[])

    async def complete(ctx: Context, params: types.CompleteRequestParams) -> types.CompleteResult:
        rooms = []
        if params.argument.name == "room_id":
            wanted = ListRooms(search=params.argument.value[: limits.NAME_BYTES], cluster_wide=True)
            rooms = (await hub.router.call(list_rooms, wanted, _reader(ctx).caller)).rooms
        return types.CompleteResult(completion=types.Completion(values=[room.id for room in rooms]))

    async def set_log_level(ctx: Context, params: Any) -> types.EmptyResult:
        """Clients of the handshake protocols may ask. Any level is met, since no log is sent to clients."""
        return types.EmptyResult()

    def schema_of(name: str) -> dict[str, Any] | None:
        tool = catalog().tools.get(name)
        return input_schema(tool) if tool else None

    server: Server[Any] = Server(
        SERVER_NAME,
        version=__version__,
        get_tool_input_schema=schema_of,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_resources=list_resources,
        on_list_resource_templates=list_resource_templates,
        on_read_resource=read_resource,
        on_list_prompts=list_prompts,
        on_completion=complete,
    )
    server.middleware.append(with_instructions)
    server.add_request_handler("logging/setLevel", types.SetLevelRequestParams, set_log_level)
    return server


def _reader(ctx: Context) -> Reader:
    assert isinstance(ctx.request, Request)
    reader: Reader = ctx.request.scope["reader"]
    return reader
