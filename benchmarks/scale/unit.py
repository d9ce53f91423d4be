"""The unit: a tool that does nothing, on the SDK's low-level server. Run with a port, it serves."""

import gc
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

TOOL = "nothing"


def serve(port: int) -> None:
    import uvicorn
    from mcp import types
    from mcp.server.lowlevel import Server

    async def call_tool(ctx: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        return types.CallToolResult(content=[types.TextContent(type="text", text="done")])

    server = Server("unit", on_call_tool=call_tool, get_tool_input_schema=lambda name: {"type": "object"})
    app = server.streamable_http_app(json_response=True, stateless_http=True)
    gc.freeze()
    uvicorn.run(app, port=port, loop="uvloop", http="httptools", log_level="error", timeout_keep_alive=3600)


@contextmanager
def unit_server() -> Iterator[str]:
    """Yields its address once it answers."""
    import httpx

    from tests.support.ports import Port
    from tests.support.waiting import wait_until

    port = Port()
    process = subprocess.Popen([sys.executable, __file__, port.address.rpartition(":")[2]])
    try:
        with httpx.Client(trust_env=False) as http:
            url = f"http://{port.address}/"
            wait_until(lambda: http.get(url), "the unit server", timeout=60, ignoring=httpx.TransportError)
        yield port.address
    finally:
        process.kill()
        process.wait()
        port.release()


if __name__ == "__main__":
    serve(int(sys.argv[1]))
