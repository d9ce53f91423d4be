"""Who may come in: the Host and Origin checks, and the caller that a request stands for."""

import ipaddress
from functools import lru_cache
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from council_gateway.http.bodies import error_response
from council_gateway.http.introductions import introduction_in
from council_gateway.http.peer_user import OwnSockets, Peer
from council_gateway.http.sessions import session_caller
from council_gateway.hub.hub import Hub
from council_gateway.settings import Settings
from council_node.base.errors import Forbidden, HubError, Unauthenticated
from council_node.core.caller import ANONYMOUS, GUEST, OPERATOR, OTHER_USER, Caller

FORWARDING_HEADERS = ("forwarded", "via", "x-forwarded-", "x-real-ip", "cf-connecting-ip", "tailscale-")
READING_METHODS = ("GET", "HEAD")


@lru_cache(maxsize=16)
def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower().rstrip(".") == "localhost"


def needs_keys(settings: Settings) -> bool:
    """Whether even the node's own user must present one."""
    if settings.auth == "auto":
        return bool(settings.public_url) or not is_loopback(settings.http_host)
    return settings.auth == "keys"


def caller_of(connection: HTTPConnection) -> Caller:
    caller: Caller = connection.scope["caller"]
    return caller


class Gate:
    def __init__(self, app: ASGIApp, hub: Hub) -> None:
        settings = hub.settings
        self._app = app
        self._hub = hub
        self._open = settings.auth == "open"
        self._needs_keys = needs_keys(settings)
        # Where being on this machine counts for something, a name that merely points here must not.
        self._checks_host = is_loopback(settings.http_host) and not self._needs_keys
        self._public = urlsplit(settings.public_url or "")
        self._own_sockets = OwnSockets()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            address = scope["client"][0] if scope.get("client") else ""
            try:
                connection = HTTPConnection(scope)
                # Reversed, so that the first of a repeated header counts, as it does in `connection.headers`.
                headers = dict(reversed(connection.headers.items()))
                caller = await self._admit(connection, headers, address)
                scope["caller"] = caller.model_copy(
                    update={
                        "address": address,
                        "introduction": introduction_in(headers),
                        "hangup": scope["state"]["hangup"],
                    }
                )
            except HubError as error:
                self._hub.router.note_refusal(None, error)
                await error_response(error)(scope, receive, send)
                return
        await self._app(scope, receive, send)

    async def _admit(self, connection: HTTPConnection, headers: dict[str, str], address: str) -> Caller:
        authority = headers.get("host", "")
        if (origin := headers.get("origin")) is not None:
            self._check_origin(origin, authority)
        if (authorization := headers.get("authorization")) is not None:
            return await self._hub.authenticate(_bearer(authorization), address)
        proxied = any(name.startswith(FORWARDING_HEADERS) for name in headers)
        if self._checks_host:
            self._check_host(_hostname(f"//{authority}"))
        may_be_signed_in = "cookie" in headers and not connection.scope["path"].startswith("/static/")
        if may_be_signed_in and (signed_in := await session_caller(self._hub, connection)):
            if origin is None and connection.scope["method"] not in READING_METHODS:
                raise Forbidden("A write that relies on the sign-in cookie needs this node's Origin header.")
            return signed_in
        if self._open:
            return GUEST
        if self._needs_keys or proxied:
            return ANONYMOUS
        peer: Peer = connection.scope["state"]["peer"]
        return OPERATOR if await peer.is_own_user(self._own_sockets) else OTHER_USER

    def _check_host(self, host: str) -> None:
        """Otherwise any web page could point a name of its own at 127.0.0.1 and read the rooms."""
        if not is_loopback(host) and host != self._public.hostname:
            raise Forbidden(
                f"This node does not answer to the host name {host!r} without a key. "
                "Use localhost, or set COUNCIL_PUBLIC_URL."
            )

    def _check_origin(self, origin: str, authority: str) -> None:
        _, _, origin_authority = origin.lower().partition("://")
        if not origin_authority or origin_authority not in (authority.lower(), self._public.netloc.lower()):
            raise Forbidden(f"A page from {origin!r} may not call this node.")


def _bearer(authorization: str) -> str:
    scheme, _, secret = authorization.strip().partition(" ")
    if scheme.lower() != "bearer" or not secret.strip():
        raise Unauthenticated("The Authorization header takes `Bearer KEY`, and this one holds no key.")
    return secret


@lru_cache(maxsize=16)
def _hostname(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""
