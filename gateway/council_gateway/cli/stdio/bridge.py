"""Relays each request in a task of its own, so that a wait holds up nothing."""

import asyncio
import logging

from council_gateway.cli.stdio import claims, protocol
from council_gateway.cli.stdio.channel import Channel
from council_gateway.cli.stdio.destination import Destination
from council_gateway.cli.stdio.pipes import Pipes, in_background
from council_gateway.cli.stdio.protocol import Message, part
from council_gateway.cli.stdio.session import headers_of, record_of_call
from council_gateway.cli.stdio.upstream import Upstream
from council_gateway.client.errors import CouncilError
from council_gateway.client.values import is_blank

log = logging.getLogger(__name__)

MAX_IN_FLIGHT = 256
# For what was asked before stdin closed, as in `echo ... | council`. That may include starting the node.
DRAIN_SECONDS = 30


class Bridge:
    def __init__(
        self, destination: Destination, *, tools: str | None, channel: bool, author: str | None
    ) -> None:
        self._destination = destination
        self._pipes = Pipes()
        self._upstream = Upstream(destination, tools, self._pipes.write)
        self._channel = Channel(destination, self._upstream, author, self._pipes.write) if channel else None
        self._in_flight: dict[asyncio.Task[None], Message] = {}

    async def run(self) -> None:
        """Until the client closes either pipe. The node is left running."""
        ends = [asyncio.create_task(self._relay()), asyncio.create_task(self._pipes.broken.wait())]
        others = [asyncio.create_task(self._channel.run())] if self._channel else []
        try:
            done, _ = await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        finally:
            tasks = [*ends, *others, *self._in_flight]
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
            await self._upstream.close()

    async def _relay(self) -> None:
        while line := await self._pipes.read():
            try:
                if line.strip():
                    await self._take(protocol.parse(line))
            except protocol.BadLine as bad:
                await self._pipes.write(bad.answer)
        if owed := [task for task, request in self._in_flight.items() if not protocol.is_wait(request)]:
            await asyncio.wait(owed, timeout=DRAIN_SECONDS)

    async def _take(self, message: Message) -> None:
        """The node keeps no MCP sessions and asks nothing, so only requests go on to it."""
        match message:
            case {"method": _, "id": _} if len(self._in_flight) >= MAX_IN_FLIGHT:
                busy = f"This bridge has its limit of {MAX_IN_FLIGHT} requests open. Retry when one ends."
                await self._pipes.write(protocol.failure(message, busy))
            case {"method": _, "id": _}:
                task = asyncio.create_task(self._answer(message))
                self._in_flight[task] = message
                task.add_done_callback(self._in_flight.pop)
            case {"method": "notifications/cancelled", "params": {"requestId": cancelled}}:
                for task, request in self._in_flight.items():
                    if request["id"] == cancelled:
                        task.cancel()
            case {"method": "notifications/initialized"} if self._channel:
                self._channel.open()

    async def _answer(self, request: Message) -> None:
        try:
            answer = await self._ask(request)
        except CouncilError as error:
            log.warning("%s", error.message)
            answer = protocol.failure(request, error.message)
        except Exception as error:
            log.exception("Cannot relay a request")
            answer = protocol.failure(request, f"The bridge could not relay this: {type(error).__name__}.")
        await self._pipes.write(answer)

    async def _ask(self, request: Message) -> Message:
        if self._channel and request["method"] == "server/discover":
            # Channels exist only in the protocols with a handshake, to which this makes a client fall back.
            return protocol.error(request["id"], protocol.METHOD_NOT_FOUND, "With --channel, use initialize.")
        params, session, record = part(request, "params"), {}, None
        if is_call := request["method"] == "tools/call":
            session = headers_of(record := await record_of_call(self._destination, params))
        if is_call and claims.is_about_files(params):
            answer = await self._ask_about_files(request, session, record.folder if record else "")
        else:
            answer = await self._upstream.ask(request, session)
        if self._channel and (result := part(answer, "result")):
            if request["method"] == "initialize":
                self._channel.declare(result)
            elif request["method"] == "tools/call" and not result.get("isError"):
                self._channel.note_call(params, session)
        return answer

    async def _ask_about_files(self, request: Message, session: dict[str, str], folder: str) -> Message:
        params = request["params"]
        is_ours = is_blank(part(params, "arguments").get("repo"))
        params["arguments"] = await in_background(lambda: claims.in_repository(params, folder))
        answer = await self._upstream.ask(request, session)
        if is_ours and claims.knows_no_repo(answer):
            params["arguments"].pop("repo", None)
            return await self._upstream.ask(request, session)
        return answer
