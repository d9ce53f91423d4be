"""A plain `tools/call`, answered without the SDK, whose transport costs more than most tools do.

Whatever is unusual or wrong is left to the SDK. A test compares the answers of the two.
"""

from collections.abc import Iterable
from importlib.metadata import distribution
from runpy import run_path
from typing import Any, NamedTuple

from pydantic_core import to_json

from council_gateway.render.reply import Reply
from council_node import __version__

SERVER_NAME = "council-mesh"
# Importing `mcp_types.version` would first build all of the SDK's models, which a node avoids at start-up.
_SDK = run_path(str(distribution("mcp-types").locate_file("mcp_types/version.py")))
HANDSHAKE_VERSIONS: tuple[str, ...] = _SDK["HANDSHAKE_PROTOCOL_VERSIONS"]
# With no handshake, each request says who is asking and each result who answered. Later ones go to the SDK.
ENVELOPE_VERSION: str = _SDK["MODERN_PROTOCOL_VERSIONS"][0]

_RESERVED = "io.modelcontextprotocol/"
_ENVELOPE_RESULT = {
    "resultType": "complete",
    "_meta": {f"{_RESERVED}serverInfo": {"name": SERVER_NAME, "version": __version__}},
}


class PlainCall(NamedTuple):
    id: int | str
    tool: str
    arguments: dict[str, Any]
    enveloped: bool

    def answer(self, reply: Reply) -> bytes:
        result = {"content": [{"text": reply.text, "type": "text"}], "isError": reply.is_error}
        extra = _ENVELOPE_RESULT if self.enveloped else {}
        return to_json({"jsonrpc": "2.0", "id": self.id, "result": result | extra})


def plain_call(message: Any, headers: Iterable[tuple[bytes, bytes]]) -> PlainCall | None:
    match message:
        case {
            "jsonrpc": "2.0",
            "method": "tools/call",
            "id": call_id,
            "params": {"name": str(tool)} as params,
        }:
            arguments, meta = params.get("arguments", {}), params.get("_meta", {})
        case _:
            return None
    if not (
        len(message) == 4
        and _is_token(call_id)
        and params.keys() <= {"name", "arguments", "_meta"}
        and isinstance(arguments, dict)
        and isinstance(meta, dict)
        and _is_token(meta.get("progressToken", 0))
    ):
        return None
    routing = sorted((name[4:], value.decode("latin-1")) for name, value in headers if name[:4] == b"mcp-")
    envelope = {
        key.removeprefix(_RESERVED): value for key, value in meta.items() if key.startswith(_RESERVED)
    }
    match routing:
        case [] if not envelope:
            return PlainCall(call_id, tool, arguments, enveloped=False)
        case [(b"protocol-version", version)] if version in HANDSHAKE_VERSIONS and not envelope:
            return PlainCall(call_id, tool, arguments, enveloped=False)
    expected = [(b"method", "tools/call"), (b"name", tool), (b"protocol-version", ENVELOPE_VERSION)]
    if routing == expected and tool.isidentifier() and tool.isascii() and _is_usual(envelope):
        return PlainCall(call_id, tool, arguments, enveloped=True)
    return None


def _is_token(value: Any) -> bool:
    return type(value) in (int, str)


def _is_usual(envelope: dict[str, Any]) -> bool:
    match {"clientInfo": {"name": "", "version": ""}} | envelope:
        case {
            "protocolVersion": version,
            "clientCapabilities": dict(capabilities),
            "clientInfo": {"name": str(), "version": str()},
            **others,
        }:
            well_formed = all(isinstance(capability, dict) for capability in capabilities.values())
            return version == ENVELOPE_VERSION and well_formed and not others
    return False
