"""Reading a JSON request within the limits, and answering with JSON."""

import asyncio
import json
from typing import Any

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from council_node.base import limits
from council_node.base.errors import HubError, InvalidArgument, TooLarge

BODY_SECONDS = 30


async def read_body(request: Request) -> bytes:
    body = bytearray()
    try:
        async with asyncio.timeout(BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > limits.REQUEST_BYTES:
                    raise TooLarge(
                        f"The request body is over the limit of 2 MiB ({limits.REQUEST_BYTES:,} bytes)."
                    )
    except (TimeoutError, ClientDisconnect):
        raise InvalidArgument(f"The request body did not arrive whole within {BODY_SECONDS} s.") from None
    return bytes(body)


def parse_json(body: bytes) -> Any:
    too_deep = InvalidArgument(f"The JSON is nested deeper than the limit of {limits.JSON_DEPTH}.")
    try:
        value = json.loads(body)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise InvalidArgument(f"The request body is not valid JSON: {error}.") from None
    if body.count(b"[") + body.count(b"{") > limits.JSON_DEPTH and _depth(value) > limits.JSON_DEPTH:
        raise too_deep
    return value


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while level := [item for item in level if isinstance(item, dict | list)]:
        depth += 1
        level = [child for item in level for child in (item.values() if isinstance(item, dict) else item)]
    return depth


def json_response(data: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    # Escaped to ASCII, so that even a lone surrogate in an echoed value can be sent.
    return Response(json.dumps(data, separators=(",", ":")), status, headers, "application/json")


def error_response(error: HubError) -> Response:
    headers = {}
    if retry_after := error.fields.get("retry_after"):
        headers["Retry-After"] = str(retry_after)
    if error.status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    return json_response({"error": error.to_json()}, error.status, headers)
