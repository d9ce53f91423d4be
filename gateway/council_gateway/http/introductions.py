"""How a request says which session of its agent it comes from: in headers, or in an MCP call's `_meta`."""

from collections.abc import Mapping
from pathlib import PurePath
from typing import Any
from urllib.parse import unquote

from council_gateway.client.session import conversation_in, is_codex_exec, workspace_in
from council_node.base import limits
from council_node.base.errors import InvalidArgument
from council_node.core.caller import Introduction

HEADER = "council-session"
FOLDER_BYTES = 4096


def introduction_in(headers: Mapping[str, str]) -> Introduction | None:
    """A value is UTF-8, either as it is or percent-encoded."""

    def text(suffix: str, most: int = limits.NAME_BYTES) -> str:
        value = unquote(headers.get(HEADER + suffix, "").encode("latin-1")).strip()
        if len(value.encode()) > most:
            raise InvalidArgument(
                f"The header {(HEADER + suffix).title()} is over the limit of {most:,} bytes."
            )
        return value

    if HEADER not in headers or not (given := text("")):
        return None
    return Introduction(
        id=given,
        name=text("-name"),
        folder=text("-folder", FOLDER_BYTES),
        branch=text("-branch", FOLDER_BYTES),
        headless=text("-headless") == "1",
    )


def introduction_in_call(message: Any) -> Introduction | None:
    """For a program that is connected by URL, and so has no bridge to send the headers."""
    match message:
        case {"method": "tools/call", "params": {"_meta": dict(meta)}} if named := conversation_in(meta):
            headless = is_codex_exec(meta)
            name = PurePath(workspace_in(meta)).name[: limits.NAME_BYTES] + "-run" * headless
            # No folder: it would erase the branch that the session's hooks have given.
            return Introduction(id=named[1][: limits.NAME_BYTES], name=name, headless=headless)
    return None
