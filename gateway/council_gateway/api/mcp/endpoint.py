"""`/mcp`: our limits and leniency, in front of the SDK's transport."""

from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Message, Receive, Scope, Send

from council_gateway.api.mcp.plain import plain_call
from council_gateway.api.mcp.selection import parse_selection, wants_cluster
from council_gateway.api.mcp.transport import SdkTransport
from council_gateway.http.bodies import json_response, parse_json, read_body
from council_gateway.http.gate import caller_of
from council_gateway.http.introductions import introduction_in_call
from council_gateway.hub.coercion import holds_lone_surrogate
from council_gateway.hub.hub import Hub
from council_gateway.render.reader import Reader, Reminders
from council_gateway.render.reply import reply_to
from council_node.base.errors import HubError, InvalidArgument
from council_node.core.caller import Caller

PARSE_ERROR, INVALID_REQUEST = -32700, -32600
# The SDK insists on these, and curl sends neither.
_EXPECTED_HEADERS = {b"accept": b"application/json, text/event-stream", b"content-type": b"application/json"}


class McpEndpoint:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self.transport = SdkTransport(hub)
        self._reminders = Reminders()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        if request.method != "POST":
            await self.transport(scope, receive, send)
            return
        message: Any = None
        try:
            body = (await read_body(request)).removeprefix(b"\xef\xbb\xbf")
            message = parse_json(body)
            scope["reader"] = reader = self._reader(request, message)
            # The SDK's parser would call this a parse error, and say no more.
            if (b"\\ud" in body or b"\\uD" in body) and holds_lone_surrogate(message):
                raise InvalidArgument(
                    "The request holds a lone surrogate, which cannot be stored. Remove it."
                )
        except HubError as error:
            self._hub.router.note_refusal(None, error)
            await json_response(_refusal(message, error), error.status)(scope, receive, send)
            return
        caller = reader.caller
        if not self._hub.first_agent.name and caller.role != "anonymous" and _text_at(message, "method"):
            self._hub.first_agent.connected(_agent_name(caller, message))
        if call := plain_call(message, scope["headers"]):
            reply = await reply_to(self._hub, call.tool, call.arguments, reader)
            await Response(call.answer(reply), media_type="application/json")(scope, receive, send)
            return
        others = [(name, value) for name, value in scope["headers"] if name not in _EXPECTED_HEADERS]
        scope["headers"] = [*others, *_EXPECTED_HEADERS.items()]
        await self.transport(scope, _replaying(body, receive), send)

    def _reader(self, request: Request, message: Any) -> Reader:
        caller = caller_of(request)
        if not caller.introduction and (said := introduction_in_call(message)):
            caller = caller.model_copy(update={"introduction": said})
        if not request.scope["query_string"]:
            return Reader(caller, frozenset(), self._reminders)
        if wants_cluster(request.query_params):
            caller = caller.model_copy(update={"cluster_wide": True})
        return Reader(caller, parse_selection(request.query_params.get("tools")), self._reminders)


def _agent_name(caller: Caller, message: Any) -> str:
    return (
        (caller.name if caller.role == "agent" else None)
        or _text_at(message, "params", "clientInfo", "name")
        or _text_at(message, "params", "_meta", "io.modelcontextprotocol/clientInfo", "name")
        or _text_at(message, "params", "arguments", "author")
    )


def _text_at(value: Any, *path: str) -> str:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value.strip() if isinstance(value, str) else ""


def _refusal(message: Any, error: HubError) -> dict[str, Any]:
    code = PARSE_ERROR if message is None and error.status == 400 else INVALID_REQUEST
    request_id = message.get("id") if isinstance(message, dict) else None
    return {"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": error.message}}


def _replaying(body: bytes, receive: Receive) -> Receive:
    pending: list[Message] = [{"type": "http.request", "body": body, "more_body": False}]

    async def replay() -> Message:
        return pending.pop() if pending else await receive()

    return replay
