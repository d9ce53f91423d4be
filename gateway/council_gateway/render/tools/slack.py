from council_gateway.render.document import renders
from council_gateway.render.text import inline, name
from council_node.features.slack.operations import SlackLinked, SlackUnlinked, link_slack, unlink_slack


@renders(link_slack)
def _linked(result: SlackLinked) -> str:
    channel = result.channel
    state = "is bridged to" if channel.id else "will be bridged, once Slack answers, to"
    lines = [f"{name(result.room_id)} {state} the channel {name(channel.name)}."]
    lines += [f"The bridge is behind: {inline(channel.problem)}."] if channel.problem else []
    lines += [f"- Invited {name(human.displayName)}" for human in result.invited]
    lines += [f"- Skipped {name(skip.ref)}: {skip.reason}" for skip in result.skipped]
    return "\n".join(lines)


@renders(unlink_slack)
def _unlinked(result: SlackUnlinked) -> str:
    return f"{name(result.room_id)} {'is no longer' if result.was_linked else 'was not'} bridged to Slack."
