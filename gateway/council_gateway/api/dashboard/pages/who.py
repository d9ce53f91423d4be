"""Who is here: in the whole cluster by machine, or in one room. Looking puts nobody among them."""

from itertools import groupby

from starlette.responses import Response

from council_gateway.api.dashboard.visit import Visit, page
from council_node.base.errors import NotFound, OwnerUnreachable
from council_node.features.presence.operations.listing import who_is_here
from council_node.features.presence.operations.looking import MOST_AGENTS


@page("/who")
async def who(visit: Visit) -> Response:
    if room_id := visit.query.get("room"):
        return await _in_room(visit, room_id)
    present = await visit.call(who_is_here, **visit.given(["room_id", "offset"]))
    agents = sorted(present.agents, key=lambda it: (not it.node, it.node or "", it.who.casefold()))
    return await visit.render(
        "who.html",
        machines=[(node, list(its)) for node, its in groupby(agents, lambda it: it.node)],
        next_offset=present.next_offset,
    )


async def _in_room(visit: Visit, room_id: str) -> Response:
    try:
        present = await visit.call(who_is_here, room_id=room_id)
        agents, more = present.agents, present.total - len(present.agents)
    except (NotFound, OwnerUnreachable) as error:
        # The room's own page may still be shown, from a mirror.
        agents, more = [], 0
        visit.warnings.append(error.message)
    return await visit.render(
        "room/who.html",
        more=more,
        rest={"room_id": room_id, "offset": MOST_AGENTS},
        agents=sorted(agents, key=lambda it: (not it.node, it.who.casefold())),
    )
