from urllib.parse import urlsplit

from council_node.base.errors import Conflict
from council_node.base.model import Result
from council_node.core.arguments import Write
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.operation import tool
from council_node.core.visibility import Sight
from council_node.features.notifications.port import Notifiers, TargetState


class NotificationsTried(Result):
    person: str
    targets: list[TargetState]


@tool(Access.ADMINISTER, examples=[{}])
async def try_notifications(ctx: Context, args: Write, notifiers: Notifiers | None) -> NotificationsTried:
    """Send a test notification to each URL in this node's COUNCIL_NOTIFY, and say which of them failed."""
    Sight(ctx.caller).require_whole_node("Trying notifications")
    if notifiers is None:
        raise Conflict(
            f"Node {ctx.identity.name} has nowhere to send notifications. Set COUNCIL_NOTIFY to an Apprise "
            "URL, such as ntfys://HOST/TOPIC, and restart the node."
        )
    if urlsplit(notifiers.base_url).hostname in ("127.0.0.1", "::1", "localhost"):
        ctx.warn(
            f"Links lead to {notifiers.base_url}, which opens only on the node's own machine. "
            "To answer from a phone, set COUNCIL_PUBLIC_URL."
        )

    async def send() -> NotificationsTried:
        return NotificationsTried(person=notifiers.person, targets=await notifiers.send_test())

    return await ctx.run_once("try_notifications", args, NotificationsTried, send)
