"""`/mcp`: our limits and leniency, in front of the SDK's transport."""

from contextlib import AbstractAsyncContextManager
from typing import Any

import mcp_types as types
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from starlette.requests import Request
from starlette.types import Message, Receive, Scope, Send

from council_gateway.coercion import holds_lone_surrogate
from council_gateway.http.bodies import json_response, parse_json, read_body
from council_gateway.http.gate import caller_of
from council_gateway.hub import Hub
from council_gateway.mcp.listing import parse_selection
from council_gateway.mcp.server import build_server
from council_node.errors import HubError, InvalidArgument

# The SDK insists on these, and curl sends neither.
_EXPECTED_HEADERS = {b"accept": b"application/json, text/event-stream", b"content-type": b"application/json"}


class McpEndpoint:
    def __init__(self, hub: Hub) -> None:
        self._router = hub.router
        self._first_arrival = hub.first_arrival
        self._transport = StreamableHTTPSessionManager(
            build_server(hub),
            json_response=True,
            stateless=True,
            # The gate has checked Host and Origin, as it does for every route.
            security_settings=TransportSecuritySettings(enable_dns_rebinding_protection=False),
        )

    def running(self) -> AbstractAsyncContextManager[None]:
        return self._transport.run()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        if request.method != "POST":
            await self._transport.handle_request(scope, receive, send)
            return
        message: Any = None
        try:
            body = (await read_body(request)).removeprefix(b"\xef\xbb\xbf")
            message = parse_json(body)
            scope["tools"] = parse_selection(request.query_params.get("tools"))
            # The SDK's parser would call this a parse error, and say no more.
            if (b"\\ud" in body or b"\\uD" in body) and holds_lone_surrogate(message):
                raise InvalidArgument(
                    "The request holds a lone surrogate, which cannot be stored. Remove it."
                )
        except HubError as error:
            self._router.note_refusal(None, error)
            await json_response(_refusal(message, error), error.status)(scope, receive, send)
            return
        self._first_arrival.note(caller_of(request), message)
        others = [(name, value) for name, value in scope["headers"] if name not in _EXPECTED_HEADERS]
        scope["headers"] = [*others, *_EXPECTED_HEADERS.items()]
        await self._transport.handle_request(scope, _replaying(body, receive), send)


def _refusal(message: Any, error: HubError) -> dict[str, Any]:
    code = types.PARSE_ERROR if message is None and error.status == 400 else types.INVALID_REQUEST
    request_id = message.get("id") if isinstance(message, dict) else None
    return {"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": error.message}}


def _replaying(body: bytes, receive: Receive) -> Receive:
    pending: list[Message] = [{"type": "http.request", "body": body, "more_body": False}]

    async def replay() -> Message:
        return pending.pop() if pending else await receive()

    return replay
