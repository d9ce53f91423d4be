"""The way from a superseded message to the one that stands, however often and wherever it was superseded."""

from starlette.responses import RedirectResponse, Response

from council_gateway.api.dashboard.templating import message_url
from council_gateway.api.dashboard.visit import Visit, page
from council_node.rooms.messages.operations.fetch import get_messages

MOST_STEPS = 100


@page("/standing")
async def standing(visit: Visit) -> Response:
    current = visit.query.get("message", "")
    ahead, seen = [current], set[str]()
    while ahead and len(seen) < MOST_STEPS:
        seen.update(ahead)
        found = await visit.call(get_messages, message_ids=ahead)
        if not found.messages and found.failures:
            # Its permalink says why it cannot be read.
            current = ahead[-1]
        live = [message for message in found.messages if not message.retracted]
        if not live:
            break
        newest = max(live, key=lambda message: message.created_at)
        current, ahead = newest.id, [it.id for it in newest.superseded_by if it.id not in seen]
    return RedirectResponse(message_url(current), 303)
