"""What the clients do besides the generated method for each tool."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Generator, Iterator, Mapping
from contextlib import aclosing
from pathlib import Path
from typing import Any, ClassVar, ParamSpec, Self, TypeVar

import httpx
from httpx_sse import EventSource
from pydantic import ValidationError

from council_gateway.client.errors import CouncilError
from council_gateway.client.events import EventReader, FeedEvent
from council_gateway.client.exchange import Exchange
from council_gateway.client.model import Model
from council_gateway.client.session import AGENTS_SHELL, chosen_session_headers, in_agents_shell
from council_gateway.client.target import Target

M = TypeVar("M", bound=Model)
P = ParamSpec("P")

TIMEOUT = 60.0  # Longer than the longest wait that a tool offers.
CONNECT_TIMEOUT = 5.0
RETRIES = 3


class _Core:
    # Any other tool is taken for a write, so one that is newer than this client is retried safely too.
    _READS: ClassVar[frozenset[str]] = frozenset()

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        data_dir: str | Path | None = None,
        timeout: float = TIMEOUT,
        retries: int = RETRIES,
        session: str | None = None,
        session_name: str | None = None,
    ) -> None:
        """With no `url`, call COUNCIL_URL or else the local node. With no `key`, present COUNCIL_KEY.

        With no `session`, call as the one in COUNCIL_SESSION, if any. An empty `session` is none.
        """
        self._target = Target(url, key, data_dir)
        self._retries = retries
        headers = {"Content-Type": "application/json"} | chosen_session_headers(session, session_name)
        if in_agents_shell():
            headers[AGENTS_SHELL] = "1"
        self._open(
            headers=headers,
            auth=self._target.sign,
            verify=self._target.tls,
            timeout=httpx.Timeout(timeout, connect=min(timeout, CONNECT_TIMEOUT)),
            trust_env=not self._target.is_on_this_machine,
        )

    @property
    def url(self) -> str:
        """The address that the next call would go to."""
        return self._target.url()

    @property
    def data_dir(self) -> Path:
        """The folder in which it looks for the local node."""
        return self._target.data_dir

    @property
    def has_own_key(self) -> bool:
        """Whether it was given a key, and does not just borrow the local operator's."""
        return bool(self._target.own_key)

    def _open(self, **options: Any) -> None:
        raise NotImplementedError

    def _exchange(self, tool: str, arguments: Mapping[str, Any] | None) -> Exchange:
        return Exchange(tool, arguments or {}, writes=tool not in self._READS, retries=self._retries)


class SyncCore(_Core):
    def _open(self, **options: Any) -> None:
        self._http = httpx.Client(**options)

    def call(self, tool: str, arguments: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """Call any tool by name, and return its result as JSON data."""
        exchange = self._exchange(tool, arguments)
        while True:
            try:
                return exchange.result(self._http.post(self.url + exchange.path, content=exchange.body))
            except (CouncilError, httpx.RequestError) as failure:
                time.sleep(exchange.pause_after(failure))

    def pages(self, method: Callable[P, M], /, *args: P.args, **kwargs: P.kwargs) -> Iterator[M]:
        """Every page of a read: `client.pages(client.read_transcript, room_id="design")`."""
        while True:
            yield (result := method(*args, **kwargs))
            if not (page := getattr(result, "next_page", None)):
                return
            kwargs["page"] = page

    def events(
        self, room: str | None = None, last_event_id: str | None = None
    ) -> Generator[FeedEvent, None, None]:
        """Follow the cluster, or one room, for ever. After a break it goes on, or yields a `reset`."""
        reader = EventReader(room, last_event_id, self._retries)
        while True:
            failure: CouncilError | httpx.RequestError | None = None
            try:
                with self._http.stream(**reader.request(self.url, self._http.timeout)) as response:
                    if not reader.is_stream(response):
                        response.read()
                        raise reader.refusal(response)
                    for sent in EventSource(response).iter_sse():
                        if event := reader.read(sent):
                            yield event
            except (CouncilError, httpx.RequestError) as error:
                failure = error
            time.sleep(reader.pause_after(failure))

    def sign_in_link(self, path: str = "/") -> str:
        """An address that opens a page of the dashboard once, signed in with this client's key."""
        exchange = Exchange("sign_in_link", {}, writes=False, retries=self._retries)
        while True:
            try:
                answer = exchange.result(self._http.post(f"{self.url}/sign-in/link", params={"next": path}))
                return f"{self.url}{answer['path']}"
            except (CouncilError, httpx.RequestError) as failure:
                time.sleep(exchange.pause_after(failure))

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, tool: str, result: type[M], parameters: Mapping[str, Any]) -> M:
        return _typed(result, self.call(tool, _arguments(parameters)))


class AsyncCore(_Core):
    def _open(self, **options: Any) -> None:
        self._http = httpx.AsyncClient(**options)

    async def call(self, tool: str, arguments: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """Call any tool by name, and return its result as JSON data."""
        exchange = self._exchange(tool, arguments)
        while True:
            try:
                return exchange.result(await self._http.post(self.url + exchange.path, content=exchange.body))
            except (CouncilError, httpx.RequestError) as failure:
                await asyncio.sleep(exchange.pause_after(failure))

    async def pages(
        self, method: Callable[P, Awaitable[M]], /, *args: P.args, **kwargs: P.kwargs
    ) -> AsyncIterator[M]:
        """Every page of a read: `client.pages(client.read_transcript, room_id="design")`."""
        while True:
            yield (result := await method(*args, **kwargs))
            if not (page := getattr(result, "next_page", None)):
                return
            kwargs["page"] = page

    async def events(
        self, room: str | None = None, last_event_id: str | None = None
    ) -> AsyncGenerator[FeedEvent, None]:
        """Follow the cluster, or one room, for ever. After a break it goes on, or yields a `reset`."""
        reader = EventReader(room, last_event_id, self._retries)
        while True:
            failure: CouncilError | httpx.RequestError | None = None
            try:
                async with self._http.stream(**reader.request(self.url, self._http.timeout)) as response:
                    if not reader.is_stream(response):
                        await response.aread()
                        raise reader.refusal(response)
                    async with aclosing(EventSource(response).aiter_sse()) as stream:
                        async for sent in stream:
                            if event := reader.read(sent):
                                yield event
            except (CouncilError, httpx.RequestError) as error:
                failure = error
            await asyncio.sleep(reader.pause_after(failure))

    async def close(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _run(self, tool: str, result: type[M], parameters: Mapping[str, Any]) -> M:
        return _typed(result, await self.call(tool, _arguments(parameters)))


def _arguments(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """From a generated method's `locals()`, where a keyword such as `from` is spelled `from_`."""
    return {name.removesuffix("_"): value for name, value in parameters.items() if name != "self"}


def _typed(result: type[M], data: dict[str, Any]) -> M:
    try:
        return result.model_validate(data)
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"]))
        raise CouncilError(
            "bad_response",
            f"The answer is not a {result.__name__} ({where}: {problem['msg']}). Check the address.",
        ) from error
