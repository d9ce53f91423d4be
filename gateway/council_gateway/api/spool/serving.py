"""Answers the requests in each spool, as the REST route would answer that spool's key."""

import asyncio
import json
import logging
import time
from contextlib import closing
from pathlib import Path
from typing import Any

from council_gateway.api.spool.folder import Folder, RequestFile
from council_gateway.api.spool.registry import spools
from council_gateway.http.bodies import parse_json
from council_gateway.hub.hub import Hub
from council_node.app import catalog
from council_node.base import limits
from council_node.base.errors import Busy, Forbidden, HubError, InvalidArgument, RateLimited, TooLarge
from council_node.base.tasks import next_beat
from council_node.core.arguments import Write

log = logging.getLogger(__name__)

POLL_SECONDS = 0.5
NEW_SPOOL_SECONDS = 3  # Every node looks for them, so looking more often would add to its idle cost.
# How long a file that is not JSON is taken to be still on its way.
SETTLE_SECONDS = 5
TROUBLE_SECONDS = 10
SHAPE = 'A request is {"tool": NAME, "arguments": {...}}, and has no other keys.'


async def serve_spools(hub: Hub) -> None:
    """Each spool has a task of its own, so that one agent's wait holds up no other."""
    serving: dict[tuple[str, Path], asyncio.Task[None]] = {}
    async with asyncio.TaskGroup() as tasks:
        while True:
            wanted = (await asyncio.to_thread(spools, hub.settings.data_dir)).items()
            for spool in serving.keys() - wanted:
                serving.pop(spool).cancel()
            for spool in wanted - serving.keys():
                serving[spool] = tasks.create_task(SpoolServer(hub, *spool).run())
            await next_beat(NEW_SPOOL_SECONDS)


class SpoolServer:
    def __init__(self, hub: Hub, name: str, path: Path) -> None:
        self._hub, self._name, self._path = hub, name, path

    async def run(self) -> None:
        reported = None
        while True:
            try:
                await self._answer_all()
                reported = None
            except OSError as error:
                if error.errno != reported:
                    reported = error.errno
                    log.warning("A spool cannot be served", extra={"spool": self._name, "cause": str(error)})
                await asyncio.sleep(TROUBLE_SECONDS)
            except (RateLimited, Busy):
                pass  # The request stays where it is.
            await asyncio.sleep(POLL_SECONDS)

    async def _answer_all(self) -> None:
        with closing(await asyncio.to_thread(Folder, self._path)) as folder:
            trouble = None
            for name in await asyncio.to_thread(folder.waiting):
                try:
                    request = await asyncio.to_thread(folder.read, name)
                    if request and (reply := await self._reply(request)):
                        text = json.dumps(reply, indent=2, ensure_ascii=False) + "\n"
                        await asyncio.to_thread(
                            folder.answer, request, text.encode(errors="backslashreplace")
                        )
                except OSError as error:
                    trouble = error  # One unreadable file does not hold up the rest.
            if trouble:
                raise trouble

    async def _reply(self, request: RequestFile) -> dict[str, Any] | None:
        try:
            if len(request.body) > limits.REQUEST_BYTES:
                raise TooLarge(f"The request is over the limit of 2 MiB ({limits.REQUEST_BYTES:,} bytes).")
            try:
                call = parse_json(request.body)
            except InvalidArgument:
                if abs(time.time() - request.written_ns / 1e9) < SETTLE_SECONDS:
                    return None
                raise
            return {"result": await self._call(call, request.request_id)}
        except (RateLimited, Busy):
            raise
        except HubError as error:
            return {"error": error.to_json()}

    async def _call(self, call: Any, request_id: str) -> dict[str, Any]:
        caller = self._hub.counted(await self._hub.keyring.caller_named(self._name))
        if caller.role != "agent":
            raise Forbidden("A spool cannot act under an operator's key. Give the agent a key of its own.")
        match call:
            case {"tool": str(name), **rest} if rest.keys() <= {"arguments"}:
                tool, arguments = catalog().find_tool(name), rest.get("arguments", {})
            case _:
                raise InvalidArgument(SHAPE)
        if not isinstance(arguments, dict):
            raise InvalidArgument(SHAPE)
        if issubclass(tool.arguments, Write) and not arguments.get("request_id"):
            arguments["request_id"] = request_id
        _, result = await self._hub.call(tool, arguments, caller)
        return result.model_dump(mode="json", by_alias=True)
