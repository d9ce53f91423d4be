"""Who may come in: the Host and Origin checks, and the caller that a request stands for."""

import ipaddress
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from council_gateway.http.bodies import error_response
from council_gateway.settings import Settings
from council_node.caller import OPERATOR, Caller
from council_node.errors import Forbidden, HubError, StartupError, Unauthenticated

FORWARDING_HEADERS = (
    "forwarded",
    "via",
    "x-forwarded-for",
    "x-forwarded-host",
    "x-forwarded-proto",
    "x-real-ip",
)
# A probe asks by the pod's address and has no key.
PROBES = ("/health", "/ready")
GUEST = Caller(role="guest")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower().rstrip(".") == "localhost"


def check_exposure(settings: Settings) -> None:
    """Refuse settings under which nobody could come in, before anything listens."""
    if settings.auth == "keys" or (settings.auth == "auto" and settings.public_url):
        raise StartupError(
            "This release has no keys. To serve through a proxy that you trust, set COUNCIL_AUTH=open."
        )
    if settings.auth == "auto" and not is_loopback(settings.http_host):
        raise StartupError(
            f"COUNCIL_HTTP_ADDR={settings.http_addr} can be reached from other machines, and anyone there could "
            "read and post. Use 127.0.0.1, or accept that with COUNCIL_AUTH=open."
        )


def caller_of(connection: HTTPConnection) -> Caller:
    caller: Caller = connection.scope["caller"]
    return caller


class Gate:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._open = settings.auth == "open"
        self._loopback = is_loopback(settings.http_host)
        self._public = urlsplit(settings.public_url or "")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            try:
                scope["caller"] = self._admit(Headers(scope=scope))
            except HubError as error:
                if not (isinstance(error, Unauthenticated) and scope["path"] in PROBES):
                    await error_response(error)(scope, receive, send)
                    return
                scope["caller"] = None
        await self._app(scope, receive, send)

    def _admit(self, headers: Headers) -> Caller:
        authority = headers.get("host", "")
        self._check_host(_hostname(f"//{authority}"))
        if (origin := headers.get("origin")) is not None:
            self._check_origin(origin, authority)
        if headers.get("authorization", "").lower().startswith("bearer "):
            raise Unauthenticated("This node knows no such key. Leave out the Authorization header.")
        if self._open:
            return GUEST
        if any(header in headers for header in FORWARDING_HEADERS):
            raise Unauthenticated(
                "This request came through a proxy, so it is not taken for the local operator."
            )
        return OPERATOR

    def _check_host(self, host: str) -> None:
        """Otherwise any web page could point a name of its own at 127.0.0.1 and read the rooms."""
        if self._loopback and not is_loopback(host) and host != self._public.hostname:
            raise Forbidden(
                f"This node does not answer to the host name {host!r}. Use localhost, or set COUNCIL_PUBLIC_URL."
            )

    def _check_origin(self, origin: str, authority: str) -> None:
        _, _, origin_authority = origin.lower().partition("://")
        if not origin_authority or origin_authority not in (authority.lower(), self._public.netloc.lower()):
            raise Forbidden(f"A page from {origin!r} may not call this node.")


def _hostname(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""
