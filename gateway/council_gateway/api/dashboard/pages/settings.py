from urllib.parse import quote

from starlette.responses import Response

from council_gateway.api.dashboard.visit import Visit, page
from council_gateway.http.bodies import error_response, json_response
from council_gateway.http.people import NAME_COOKIE
from council_node.admin.invitations.operations import list_invitations
from council_node.admin.keys.operations import list_keys
from council_node.admin.status.operations import cluster_status
from council_node.base import limits
from council_node.base.errors import Forbidden, InvalidArgument
from council_node.core.audit.operations import audit_log
from council_node.features.notifications.port import Notifiers

AUDIT_ENTRIES = 20
NAME_SECONDS = 365 * 86_400


@page("/settings")
async def settings(visit: Visit) -> Response:
    operator = visit.may("administer")
    manages_node = visit.manages_node
    audit_page = {"page": visit.query["audit"]} if "audit" in visit.query else {}
    return await visit.render(
        "settings.html",
        name_problem=await _problem_with(visit, visit.person),
        manages_node=manages_node,
        notifiers=visit.hub.node.services.get(Notifiers) if manages_node else None,
        keys=(await visit.call(list_keys, all=True)).keys if operator else None,
        cluster=await visit.call(cluster_status) if operator else None,
        invitations=(await visit.call(list_invitations)).invitations if manages_node else None,
        audit=await visit.call(audit_log, limit=AUDIT_ENTRIES, **audit_page) if manages_node else None,
    )


@page("/settings/name", methods=("POST",))
async def choose_name(visit: Visit) -> Response:
    name = visit.query.get("name", "").strip()
    if problem := await _problem_with(visit, name):
        return error_response(InvalidArgument(problem))
    response = json_response({"name": name})
    response.set_cookie(NAME_COOKIE, quote(name, safe=""), max_age=NAME_SECONDS, samesite="lax")
    return response


async def _problem_with(visit: Visit, name: str) -> str | None:
    """Why a post under this name would fail."""
    if not (name and name.isprintable()):
        return "A name needs visible characters, and no hidden ones."
    if len(name.encode()) > limits.NAME_BYTES:
        return f"A name has at most {limits.NAME_BYTES} bytes."
    try:
        await visit.hub.keyring.require_name(visit.caller, name)
    except Forbidden:
        return f"The name {name!r} is reserved, so you cannot post under it. Choose another, or sign in with its key."
    return None
