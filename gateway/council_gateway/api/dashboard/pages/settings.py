from starlette.responses import Response

from council_gateway.api.dashboard.visit import Visit, page
from council_node.admin.keys.operations import list_keys
from council_node.admin.status.operations import cluster_status
from council_node.base import limits
from council_node.core.audit.operations import audit_log
from council_node.core.visibility import Sight
from council_node.features.notifications.port import Notifiers

AUDIT_ENTRIES = 20


@page("/settings")
async def settings(visit: Visit) -> Response:
    operator = visit.may("administer")
    # An operator's key from another node manages keys, but not this node's mesh or its audit log.
    manages_node = operator and Sight(visit.caller).sees_whole_node
    audit_page = {"page": visit.query["audit"]} if "audit" in visit.query else {}
    return await visit.render(
        "settings.html",
        name_bytes=limits.NAME_BYTES,
        manages_node=manages_node,
        notifiers=visit.hub.node.services.get(Notifiers) if manages_node else None,
        keys=(await visit.call(list_keys, all=True)).keys if operator else None,
        cluster=await visit.call(cluster_status) if operator else None,
        audit=await visit.call(audit_log, limit=AUDIT_ENTRIES, **audit_page) if manages_node else None,
    )
