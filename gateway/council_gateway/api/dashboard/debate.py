"""A debate as a reader follows it: its rounds, with what people said during each."""

import shlex
from typing import Any

from starlette.responses import Response

from council_gateway.api.dashboard.visit import Visit
from council_gateway.render.debate_rounds import arrange
from council_node.core.batches import PAGE_ITEMS
from council_node.features.debates.operations.status import debate_status
from council_node.rooms.messages.operations.scroll import scroll_room


async def show_debate(visit: Visit, room_id: str, **values: Any) -> Response:
    # Messages first: a statement posted between the two calls must not pass for a comment.
    scroll = await visit.call(scroll_room, room_id=room_id, limit=PAGE_ITEMS)
    debate = await visit.call(debate_status, room_id=room_id)
    views, afterwards = arrange(debate, scroll.entries)
    owners = [node for node in visit.hub.router.status().nodes if node.node == scroll.room.node]
    return await visit.render(
        "debate/page.html",
        debate=debate,
        held_up=bool(owners) and all(node.state != "alive" for node in owners),
        room=scroll.room,
        scroll=scroll,
        round_views=views,
        afterwards=afterwards,
        asked=next((held for held in reversed(debate.rounds) if held.follow_up), None),
        resume_command=shlex.join(["council", "debate", "--resume", debate.room_id]),
        stances={seat.name: seat.stance for seat in debate.participants},
        **values,
    )
