"""Signing in with a key or a one-time link, and signing out."""

import re
from urllib.parse import parse_qsl, urlencode

from starlette.responses import RedirectResponse, Response

from council_gateway.api.dashboard.visit import Visit, page
from council_gateway.http.bodies import error_response, json_response, read_body
from council_gateway.http.sessions import begin_session, end_session
from council_node.base.errors import RateLimited, Unauthenticated
from council_node.core.caller import SYSTEM, needs_key
from council_node.core.keys import passes

# To a browser, `//host` and `/\host` are other sites, and it drops tabs and line breaks before it looks.
OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")


def own_path(wanted: str) -> str:
    return wanted if OWN_PATH.fullmatch(wanted) else "/"


@page("/sign-in", methods=("GET", "POST"), anonymous=True)
async def sign_in(visit: Visit) -> Response:
    given = dict(visit.query)
    if posted := visit.request.method == "POST":
        given = dict(parse_qsl((await read_body(visit.request)).decode(errors="replace")))
    destination = own_path(given.get("next", "/"))
    try:
        if posted:
            key_id = (await visit.hub.authenticate(given.get("key", ""), visit.caller.address)).key_id
        elif "link" in given and visit.request.method == "GET":
            key_id = await _redeem(visit, given["link"])
        else:
            return await visit.render("sign_in.html", destination=destination)
    except (Unauthenticated, RateLimited) as error:
        return await visit.render(
            "sign_in.html", error.status, destination=destination, problem=error.message
        )
    assert key_id is not None
    response = RedirectResponse(destination, 303)
    await begin_session(visit.hub, visit.request, response, key_id)
    return response


async def _redeem(visit: Visit, link: str) -> str | None:
    database = visit.hub.database
    # Read first, so that a stranger's guesses never take the writer's time.
    if await database.read(SYSTEM, lambda tx: passes.key_behind(tx, "link", link)) and (
        key_id := await database.write(SYSTEM, lambda tx: passes.end_pass(tx, "link", link))
    ):
        return (await visit.hub.keyring.caller_for(key_id)).key_id
    raise Unauthenticated("This link has been used, or has expired. Make another, or paste a key.")


@page("/sign-in/link", methods=("POST",), anonymous=True)
async def make_link(visit: Visit) -> Response:
    """For `council open`. It takes the key itself, or a session could renew itself for ever."""
    destination, key_id = own_path(visit.query.get("next", "/")), visit.caller.key_id
    if visit.caller.role == "anonymous":
        return error_response(needs_key("A link that signs in"))
    if key_id is None or "authorization" not in visit.request.headers:
        return json_response({"path": destination})
    link = await visit.hub.database.write(SYSTEM, lambda tx: passes.grant(tx, "link", key_id))
    return json_response({"path": f"/sign-in?{urlencode({'link': link, 'next': destination}, safe='/')}"})


@page("/sign-out", methods=("POST",), anonymous=True)
async def sign_out(visit: Visit) -> Response:
    response = RedirectResponse("/", 303)
    await end_session(visit.hub, visit.request, response)
    return response
