"""The cookie of a browser that has signed in."""

from urllib.parse import urlsplit

from starlette.requests import HTTPConnection
from starlette.responses import Response

from council_gateway.hub.hub import Hub
from council_node.base.errors import Unauthenticated
from council_node.core.caller import ANONYMOUS, SYSTEM, Caller
from council_node.core.keys import passes
from council_node.core.keys.model import id_of


def cookie_name(hub: Hub) -> str:
    # A browser shares a host's cookies among its ports.
    return f"council_session_{hub.database.identity.id}"


async def session_caller(hub: Hub, connection: HTTPConnection) -> Caller | None:
    """None without a cookie, and also if its session or its key has ended."""
    if not (secret := connection.cookies.get(cookie_name(hub))):
        return None
    key_id = await hub.database.read(SYSTEM, lambda tx: passes.key_behind(tx, "session", secret))
    if key_id is None:
        return None
    try:
        caller = await hub.keyring.caller_for(key_id)
    except Unauthenticated:
        return None
    return hub.counted(caller).model_copy(update={"pass_id": id_of(secret)})


def as_stranger(caller: Caller) -> Caller | None:
    """A browser whose key is limited still reads what is open to everyone, as it would if it signed out."""
    if caller.pass_id and caller.is_limited:
        return ANONYMOUS.model_copy(update={"address": caller.address, "hangup": caller.hangup})
    return None


async def begin_session(hub: Hub, connection: HTTPConnection, response: Response, key_id: str) -> None:
    await _forget(hub, connection)
    response.set_cookie(
        cookie_name(hub),
        await hub.database.write(SYSTEM, lambda tx: passes.grant(tx, "session", key_id)),
        max_age=passes.LIFETIME_SECONDS["session"],
        httponly=True,
        samesite="lax",
        secure=_over_https(hub, connection),
    )
    hub.keyring.recheck_waits()


async def end_session(hub: Hub, connection: HTTPConnection, response: Response) -> None:
    await _forget(hub, connection)
    hub.keyring.recheck_waits()
    response.delete_cookie(cookie_name(hub), httponly=True, secure=_over_https(hub, connection))


async def _forget(hub: Hub, connection: HTTPConnection) -> None:
    if secret := connection.cookies.get(cookie_name(hub)):
        await hub.database.write(SYSTEM, lambda tx: passes.end_pass(tx, "session", secret))


def _over_https(hub: Hub, connection: HTTPConnection) -> bool:
    """As the browser sees it, which may be through a proxy."""
    headers, public = connection.headers, urlsplit(hub.settings.public_url or "")
    return (
        connection.scope["scheme"] == "https"
        or headers.get("x-forwarded-proto", "").startswith("https")
        or headers.get("origin", "").startswith("https:")
        or (public.scheme == "https" and headers.get("host", "").lower() == public.netloc.lower())
    )
