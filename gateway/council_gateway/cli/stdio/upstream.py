"""One request to the node's `/mcp`, carried through a restart."""

import asyncio
import json
import time
import uuid
from collections.abc import Awaitable, Callable
from contextlib import aclosing

import httpx
from httpx_sse import EventSource

from council_gateway.cli.autostart import ensure_local_node
from council_gateway.cli.stdio.destination import Destination
from council_gateway.cli.stdio.pipes import in_background
from council_gateway.cli.stdio.protocol import Message, headers_for, part
from council_gateway.client.errors import CouncilError
from council_gateway.client.local import NODE_FILE, local_node_url
from council_gateway.client.target import Target
from council_node.base import limits

# How long a request is retried: for a node that has answered before, and for one that never has.
RETRY_SECONDS, FIRST_RETRY_SECONDS = 30.0, 3.0
# A node that was stopped on purpose may be about to be started again, with flags that we do not know.
GRACE = 5.0
PAUSE = 0.2
_SHUTTING_DOWN = "Error: This node is shutting down."

Notify = Callable[[Message], Awaitable[None]]


class Upstream:
    def __init__(self, destination: Destination, tools: str | None, notify: Notify) -> None:
        self._destination = destination
        self._target = Target(destination.url, destination.key, destination.data_dir)
        self._tools = tools or ""
        self._query = {"cluster_wide": "true"} if destination.client else {}
        self._notify = notify
        self._http = httpx.AsyncClient(
            headers={"Content-Type": "application/json", "Accept": "application/json, text/event-stream"},
            auth=self._target.sign,
            verify=self._target.tls,
            timeout=httpx.Timeout(limits.WAIT_SECONDS + 10, connect=5),
            limits=httpx.Limits(max_connections=None),
            trust_env=not self._target.is_on_this_machine,
        )
        self._agreed_version: str | None = None
        self._has_answered = False
        self._reads: frozenset[str] | None = None
        self._finding, self._listing = asyncio.Lock(), asyncio.Lock()

    async def close(self) -> None:
        await self._http.aclose()

    async def ask(self, request: Message, session: dict[str, str]) -> Message:
        """The node's answer. Raises CouncilError if there is to be none."""
        request_id = await self._make_repeatable(request)
        try:
            answer = await self._send_with_retries(request, self._tools, session)
        except CouncilError as error:
            if request_id and error.code != "refused":
                error.message += (
                    f" The write may have been applied. Repeating it with request_id {request_id} is safe."
                )
            raise
        if request["method"] == "initialize":
            self._agreed_version = part(answer, "result").get("protocolVersion")
        return answer

    async def look(self, tool: str, arguments: Message, session: dict[str, str]) -> Message:
        """A read of the bridge's own, as JSON. It is tried once, and starts no node."""
        try:
            url = f"{self._target.url()}/api/v1/{tool}"
            result: Message = (await self._http.post(url, json=arguments, headers=session)).json()
        except (httpx.RequestError, ValueError) as error:
            raise CouncilError("unreachable", f"Cannot reach the node: {type(error).__name__}.") from None
        if refusal := part(result, "error"):
            raise CouncilError(refusal["code"], refusal["message"])
        return result

    async def _make_repeatable(self, request: Message) -> str | None:
        """Give a write a request_id, so that the node applies it once however often it is sent."""
        params = part(request, "params")
        arguments = params.get("arguments") or {}
        if request["method"] != "tools/call" or not isinstance(arguments, dict):
            return None
        if str(params.get("name")).replace(".", "_") in await self._tools_that_read():
            return None
        if arguments.get("request_id") is None or not str(arguments["request_id"]).strip():
            params["arguments"] = arguments = arguments | {"request_id": uuid.uuid4().hex}
        return str(arguments["request_id"])

    async def _tools_that_read(self) -> frozenset[str]:
        async with self._listing:
            if self._reads is None:
                listing = await self._send_with_retries(
                    {"jsonrpc": "2.0", "id": 0, "method": "tools/list"}, "all", {}
                )
                tools = part(listing, "result").get("tools", [])
                self._reads = frozenset(
                    tool["name"] for tool in tools if part(tool, "annotations").get("readOnlyHint")
                )
            return self._reads

    async def _send_with_retries(self, request: Message, tools: str, session: dict[str, str]) -> Message:
        arguments = part(request, "params", "arguments")
        wait, began = arguments.get("wait_seconds"), time.monotonic()
        deadline = None
        while True:
            url = await self._find_node()
            if deadline and isinstance(wait, int | float) and 0 < wait <= limits.WAIT_SECONDS:
                # The client's own timeout has been running all along.
                arguments["wait_seconds"] = max(0, round(wait - (time.monotonic() - began)))
            try:
                if answer := await self._send(url, request, tools, session):
                    return answer
                reason = "it is stopping or down"
            except httpx.ReadTimeout:
                raise CouncilError("timeout", f"The node at {url} did not answer in time.") from None
            except httpx.RequestError as error:
                reason = str(error).rstrip(".") or type(error).__name__
            known = self._has_answered or not self._destination.url
            deadline = deadline or time.monotonic() + (RETRY_SECONDS if known else FIRST_RETRY_SECONDS)
            if time.monotonic() > deadline:
                raise CouncilError("unreachable", f"Cannot reach a node at {url}: {reason}.")
            await asyncio.sleep(PAUSE)

    async def _find_node(self) -> str:
        if self._destination.url:
            return self._target.url()
        data_dir = self._destination.data_dir
        async with self._finding:
            give_up = time.monotonic() + GRACE
            while not (url := local_node_url(data_dir)):
                # A node that is killed leaves its file behind.
                stopped_on_purpose = self._has_answered and not (data_dir / NODE_FILE).exists()
                if not stopped_on_purpose or time.monotonic() > give_up:
                    self._has_answered = False
                    return await in_background(lambda: ensure_local_node(data_dir))
                await asyncio.sleep(PAUSE)
            return url

    async def _send(self, url: str, request: Message, tools: str, session: dict[str, str]) -> Message | None:
        """None if it is worth sending again."""
        async with self._http.stream(
            "POST",
            f"{url}/mcp",
            params=self._query | ({"tools": tools} if tools else {}),
            headers=headers_for(request, self._agreed_version) | session,
            # A lone surrogate becomes the JSON escape that it came as.
            content=json.dumps(request, ensure_ascii=False).encode(errors="backslashreplace"),
        ) as response:
            if response.headers.get("content-type", "").startswith("text/event-stream"):
                return await self._follow(response)
            await response.aread()
        try:
            answer = response.json()
        except ValueError:
            answer = None
        match answer:
            case {"result": {"isError": True, "content": [{"text": str(text)}]}} if text.startswith(
                _SHUTTING_DOWN
            ):
                return None
            case {"jsonrpc": "2.0"}:
                self._has_answered = True
                return dict(answer, id=request["id"])
            case {"error": {"message": str(message)}} if response.status_code < 500:
                raise CouncilError("refused", message)
        # A stopping node answers 504 to the calls that it cuts short.
        if response.is_server_error:
            return None
        raise CouncilError(
            "refused", f"{url} answered {response.status_code}, and not as a node does. Check the address."
        )

    async def _follow(self, response: httpx.Response) -> Message | None:
        async with aclosing(EventSource(response).aiter_sse()) as events:
            async for event in events:
                if event.data.strip():
                    message: Message = event.json()
                    if "method" not in message:
                        return message
                    await self._notify(message)
        return None
