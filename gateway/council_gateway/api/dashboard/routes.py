from contextlib import suppress
from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from council_gateway.api.dashboard import pages
from council_gateway.api.dashboard.visit import Page, Visit
from council_gateway.http.sessions import as_stranger
from council_gateway.hub.hub import Hub
from council_node.base.errors import HubError, NotFound, Unauthenticated
from council_node.core.caller import needs_key
from council_node.core.catalog import modules_in

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def declared_pages() -> list[Page]:
    declared = [value for module in modules_in(pages) for value in vars(module).values()]
    found = {value.path: value for value in declared if isinstance(value, Page)}
    # A path with a parameter would swallow the longer ones that begin like it.
    return sorted(found.values(), key=lambda page: ("{" in page.path, -len(page.path)))


def dashboard_routes(hub: Hub) -> list[BaseRoute]:
    static = Mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    return [static, *(_route(hub, page) for page in declared_pages())]


def _route(hub: Hub, page: Page) -> Route:
    async def serve(request: Request) -> Response:
        visit = Visit(hub, request)
        try:
            if visit.caller.role == "anonymous" and not page.anonymous:
                raise needs_key("This page")
            response = await _answer(page, visit)
        except HubError as error:
            template = "sign_in.html" if isinstance(error, Unauthenticated) else "error.html"
            response = await visit.render(template, error.status, error=error)
        response.headers.update(HEADERS)
        return response

    return Route(page.path, serve, methods=page.methods)


async def _answer(page: Page, visit: Visit) -> Response:
    try:
        return await page.handler(visit)
    except NotFound:
        if page.anonymous and (stranger := as_stranger(visit.caller)):
            second = Visit(visit.hub, visit.request)
            second.caller = stranger
            with suppress(Unauthenticated, NotFound):
                return await page.handler(second)
        raise
