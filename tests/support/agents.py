"""The official MCP clients, behind one interface: `await agent.say(tool, **arguments)` gives a `Reply`."""

import asyncio
import json
import os
from collections.abc import Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp_types.version import LATEST_HANDSHAKE_VERSION, LATEST_PROTOCOL_VERSION

from tests.support.replies import Reply
from tests.support.requirements import require, require_tool


@dataclass(frozen=True)
class Agent:
    tools: list[str]
    call_tool: Callable[[str, dict], Awaitable[dict]]

    async def say(self, tool, /, **arguments):
        reply = Reply.of(await self.call_tool(tool, arguments))
        assert not reply.is_error, reply.text
        return reply


@asynccontextmanager
async def python_agent(node, *, mode, protocol):
    async with (
        httpx2.AsyncClient(timeout=60, trust_env=False) as http,
        Client(streamable_http_client(node.mcp_url, http_client=http), mode=mode) as client,
    ):
        assert client.protocol_version == protocol

        async def call_tool(name, arguments):
            return (await client.call_tool(name, arguments)).model_dump(by_alias=True)

        yield Agent([tool.name for tool in (await client.list_tools()).tools], call_tool)


@asynccontextmanager
async def typescript_agent(node):
    require_tool("mcp/.installed", "mcp-tools")
    process = await asyncio.create_subprocess_exec(
        require("node"),
        require_tool("mcp/client.mjs", "mcp-tools"),
        node.mcp_url,
        env={"PATH": os.environ["PATH"], "HOME": str(node.home)},
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        limit=2**22,
    )

    async def receive():
        line = await process.stdout.readline()
        assert line, "The TypeScript client failed: see its stderr"
        return json.loads(line)

    async def call_tool(name, arguments):
        process.stdin.write(json.dumps({"name": name, "arguments": arguments}).encode() + b"\n")
        return await receive()

    try:
        yield Agent([tool["name"] for tool in (await receive())["tools"]], call_tool)
    finally:
        if process.returncode is None:
            process.kill()
        await process.communicate()


CLIENTS = {
    "python-newest": partial(python_agent, mode="auto", protocol=LATEST_PROTOCOL_VERSION),
    "python-handshake": partial(python_agent, mode="legacy", protocol=LATEST_HANDSHAKE_VERSION),
    "typescript": typescript_agent,
}
