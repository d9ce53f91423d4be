"""Gives each HTTP request its id for the logs, and returns that in the response."""

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from council_node.base import tracing


class RequestIds:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request_id = tracing.id_for(Headers(scope=scope).get(tracing.HEADER))

        async def send_with_id(message: Message) -> None:
            if message["type"] == "http.response.start":
                header = (tracing.HEADER.encode(), request_id.encode())
                message = {**message, "headers": [*message.get("headers", ()), header]}
            await send(message)

        with tracing.traced(request_id):
            await self.app(scope, receive, send_with_id)
