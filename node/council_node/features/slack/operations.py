from council_node.base.errors import Conflict
from council_node.base.model import ForwardedResult
from council_node.core.arguments import Name, RoomId, Write
from council_node.core.audit import table as audit
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.operation import AtRoom, tool
from council_node.core.transaction import Writing
from council_node.features.slack.port import Slack, SlackChannel, SlackInvites
from council_node.features.slack.table import change_link, link_of
from council_node.rooms.table import RoomRow, require_room


class LinkSlack(Write):
    room_id: RoomId
    humans: list[Name] = []
    """People to invite, by Slack user id or email."""


class SlackLinked(ForwardedResult, SlackInvites):
    room_id: str
    channel: SlackChannel


class UnlinkSlack(Write):
    room_id: RoomId


class SlackUnlinked(ForwardedResult):
    room_id: str
    was_linked: bool


@tool(Access.ADMINISTER, at=AtRoom(), examples=[{"room_id": "api-auth-redesign"}])
async def link_slack(ctx: Context, args: LinkSlack, slack: Slack | None) -> SlackLinked:
    """Bridge a room to a Slack channel of its own, from now on. Repeat it to see how the bridge is doing."""
    if slack is None:
        await ctx.read(lambda tx: require_room(tx, args.room_id))
        raise Conflict(
            f"Node {ctx.identity.name} owns the room and has no Slack. Set COUNCIL_SLACK_BOT_TOKEN there."
        )

    def audited(tx: Writing) -> RoomRow:
        room = require_room(tx, args.room_id)
        audit.record(tx, "link_slack", room.id)
        return room

    room = await ctx.write(audited)
    channel = await slack.open_channel(room, room.id, from_start=False, by=ctx.caller)
    invites = await slack.invite(room, args.humans)
    return SlackLinked(room_id=room.id, channel=channel, invited=invites.invited, skipped=invites.skipped)


@tool(Access.ADMINISTER, at=AtRoom(), examples=[{"room_id": "api-auth-redesign"}])
def unlink_slack(tx: Writing, args: UnlinkSlack) -> SlackUnlinked:
    """Stop bridging a room. Its channel stays as it is."""
    room = require_room(tx, args.room_id)
    link = link_of(tx, room.uid)
    was_linked = link is not None and link.state in ("open", "closing")
    if was_linked:
        change_link(tx, room.uid, state="unlinked")
        audit.record(tx, "unlink_slack", room.id)
    return SlackUnlinked(room_id=room.id, was_linked=was_linked)
