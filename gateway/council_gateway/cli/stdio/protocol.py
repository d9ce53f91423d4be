"""The little that a relay has to know of JSON-RPC and MCP."""

import base64
import json
import re
from typing import Any

from council_node.base import limits

Message = dict[str, Any]

PARSE_ERROR, INVALID_REQUEST, METHOD_NOT_FOUND, INTERNAL_ERROR = -32700, -32600, -32601, -32603
VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
_NAMED_BY = {"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}
_PLAIN = re.compile(r"(?!=\?base64\?)[!-~]+")


class BadLine(Exception):
    def __init__(self, code: int, text: str, request_id: str | int | None = None) -> None:
        self.answer = error(request_id, code, text)


def parse(line: bytes) -> Message:
    if len(line) > limits.REQUEST_BYTES:
        raise BadLine(
            INVALID_REQUEST,
            f"The line is over the limit of {limits.REQUEST_BYTES:,} bytes for a request.",
            _id_near_an_end(line),
        )
    try:
        message = json.loads(line.decode("utf-8-sig"))
    except (ValueError, RecursionError) as problem:
        raise BadLine(PARSE_ERROR, f"The line is not JSON in UTF-8: {problem}.") from None
    if not isinstance(message, dict):
        raise BadLine(INVALID_REQUEST, "Send one JSON-RPC object on each line. Batches are not supported.")
    if "method" not in message and message.keys() & {"result", "error"}:
        return message
    if "id" in message and not is_id(message["id"]):
        raise BadLine(INVALID_REQUEST, "An id is a string or an integer.")
    if not isinstance(message.get("method"), str):
        raise BadLine(INVALID_REQUEST, "The message names no method.", message.get("id"))
    return message


def _id_near_an_end(line: bytes) -> str | int | None:
    """Clients put the id before or after the params. Without it, the caller would wait for ever."""
    pattern = rb'"id"\s*:\s*(?:([0-9]{1,18})|"([\w-]{1,64})")\s*'
    head = line[:200].partition(b'"params"')[0]
    found = re.search(pattern, head) or re.search(pattern + rb"}\s*$", line[-200:])
    return None if not found else int(found[1]) if found[1] else found[2].decode()


def is_id(value: Any) -> bool:
    return type(value) in (str, int)


def part(message: Message, *path: str) -> Message:
    """The object at that path, or an empty one. It is for the node to judge a malformed request."""
    for name in path:
        inner = message.get(name)
        message = inner if isinstance(inner, dict) else {}
    return message


def is_wait(message: Message) -> bool:
    seconds = part(message, "params", "arguments").get("wait_seconds")
    return message["method"] == "subscriptions/listen" or seconds not in (None, 0, "", "0")


def headers_for(message: Message, agreed_version: str | None) -> dict[str, str]:
    """Newer protocols name their version in each request, and repeat its method and subject as headers."""
    version = part(message, "params", "_meta").get(VERSION_KEY)
    if not isinstance(version, str):
        agreed = agreed_version and message["method"] != "initialize"
        return {"MCP-Protocol-Version": str(agreed_version)} if agreed else {}
    headers = {"MCP-Protocol-Version": version, "Mcp-Method": message["method"]}
    if isinstance(name := part(message, "params").get(_NAMED_BY.get(message["method"], "")), str):
        headers["Mcp-Name"] = name
    return {header: _as_header(value) for header, value in headers.items()}


def _as_header(text: str) -> str:
    if _PLAIN.fullmatch(text):
        return text
    return f"=?base64?{base64.b64encode(text.encode(errors='replace')).decode()}?="


def error(request_id: str | int | None, code: int, text: str) -> Message:
    return {"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": text}}


def failure(request: Message, text: str) -> Message:
    """A tool's failure goes in its result, where the model reads it."""
    if request["method"] != "tools/call":
        return error(request["id"], INTERNAL_ERROR, text)
    result = {"content": [{"type": "text", "text": f"Error: {text}"}], "isError": True}
    if VERSION_KEY in part(request, "params", "_meta"):
        result["resultType"] = "complete"
    return {"jsonrpc": "2.0", "id": request["id"], "result": result}
