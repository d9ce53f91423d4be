"""The round trip: run the command that a client will run, with the few variables that clients pass on."""

import asyncio
import tempfile
from typing import TextIO

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp_types import CallToolRequest, CallToolRequestParams, CallToolResult, TextContent

from council_gateway.client import CouncilError

SECONDS = 45


def round_trip(command: list[str]) -> int:
    """List the tools and call one, which writes nothing. Returns how many were listed."""
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        try:
            return asyncio.run(_converse(command, log))
        except Exception as error:
            cause: BaseException = error
            while isinstance(cause, BaseExceptionGroup):
                cause = cause.exceptions[0]
            log.seek(0)
            reason = f"no answer in {SECONDS} s" if isinstance(cause, TimeoutError) else str(cause)
            said = log.read()[-500:].strip()
            raise CouncilError("round_trip", f"The round trip failed: {reason}\n{said}".strip()) from None


async def _converse(command: list[str], log: TextIO) -> int:
    server = StdioServerParameters(command=command[0], args=command[1:], cwd="/")
    async with (
        asyncio.timeout(SECONDS),
        stdio_client(server, log) as streams,
        ClientSession(*streams) as session,
    ):
        await session.initialize()
        listed = await session.list_tools()
        # Not `call_tool`, which logs a warning for a tool that the chosen sets do not list.
        call = CallToolRequest(params=CallToolRequestParams(name="cluster_status", arguments={}))
        reply = await session.send_request(call, CallToolResult)
    if reply.is_error:
        raise ValueError(" ".join(part.text for part in reply.content if isinstance(part, TextContent)))
    return len(listed.tools)
