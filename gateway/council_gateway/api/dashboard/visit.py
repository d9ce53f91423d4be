"""One request for a page, and how a page is declared."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar, cast
from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from council_gateway.api.dashboard.templating import render_page, without_markup
from council_gateway.api.for_pages import call_for_page
from council_gateway.http.people import as_person
from council_gateway.hub.hub import Hub
from council_gateway.render.reach import absence
from council_node.base.errors import HubError
from council_node.base.model import Model, Result
from council_node.core.caller import Access
from council_node.core.operation import Operation
from council_node.core.visibility import Sight

R = TypeVar("R", bound=Model)

# Of their own, so that slow pages keep none of the node's other work waiting for a thread.
_RENDERING = ThreadPoolExecutor(4, "page")


class Visit:
    def __init__(self, hub: Hub, request: Request) -> None:
        self.hub = hub
        self.request = request
        self.query = request.query_params
        self.caller = as_person(hub, request, on_page=True)
        # Shown at the top of the page.
        self.warnings: list[str] = []
        self.status = 200

    @property
    def person(self) -> str:
        """The name under which this visitor posts and reads. An operator or a guest chooses it."""
        if self.caller.role == "agent" and self.caller.name:
            return self.caller.name
        return self.caller.person or self.hub.settings.person_name

    @property
    def address(self) -> str:
        """This page's path and query, to come back to."""
        path, query = (quote(self.request.scope[part], safe="/%=&+") for part in ("raw_path", "query_string"))
        return f"{path}?{query}" if query else path

    def given(self, names: Iterable[str]) -> dict[str, str]:
        """Those of these query parameters that are not blank."""
        return {name: value for name in names if (value := self.query.get(name, "").strip())}

    def absence(self, claim: str) -> str:
        """The claim that there is nothing, unless some node could not be asked."""
        return absence(claim, self.warnings)

    def may(self, access: str) -> bool:
        """For templates, which leave out what would be refused."""
        return self.caller.may(Access(access))

    @property
    def manages_node(self) -> bool:
        """An operator's key from another node manages keys, but not this node's mesh or its audit log."""
        return self.may("administer") and Sight(self.caller).sees_whole_node

    async def call(self, tool: Operation[Any, R], /, **arguments: Any) -> R:
        """Arguments may come straight from the query string: they are coerced and checked as an agent's are."""
        result = await call_for_page(self.hub, tool, arguments, self.caller)
        if isinstance(result, Result) and self.caller.role != "anonymous":
            self.warnings += [warning for warning in result.warnings if warning not in self.warnings]
        return cast(R, result)

    async def attempt(self, tool: Operation[Any, R], /, **arguments: Any) -> R | None:
        """For a part of a page that can be left out."""
        try:
            return await self.call(tool, **arguments)
        except HubError:
            return None

    async def plain(self, texts: list[str]) -> list[str]:
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(_RENDERING, without_markup, texts, time.monotonic())

    async def render(self, template: str, /, status: int = 200, **values: Any) -> Response:
        self.status = status
        html = await asyncio.get_running_loop().run_in_executor(
            _RENDERING, render_page, template, {"visit": self, **values}, time.monotonic()
        )
        return HTMLResponse(html, status)


Handler = Callable[[Visit], Awaitable[Response]]


@dataclass(frozen=True)
class Page:
    path: str
    handler: Handler
    methods: tuple[str, ...]
    # Whether it is served to someone who needs a key and has none.
    anonymous: bool


def page(
    path: str, *, methods: tuple[str, ...] = ("GET",), anonymous: bool = False
) -> Callable[[Handler], Page]:
    return lambda handler: Page(path, handler, methods, anonymous)
