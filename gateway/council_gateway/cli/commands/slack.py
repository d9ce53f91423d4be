from typing import Annotated

import typer

from council_gateway.cli import terminal
from council_gateway.cli.calling import Invocation, command

app = typer.Typer()
slack = typer.Typer(help="Bridge rooms to Slack channels.", no_args_is_help=True)
app.add_typer(slack, name="slack")

Room = Annotated[str, typer.Argument(metavar="ROOM", help="The room's id.")]
People = Annotated[
    list[str] | None, typer.Option("--invite", metavar="PERSON", help="A Slack user id or email. Repeatable.")
]


@command(slack)
def link(run: Invocation, room: Room, invite: People = None) -> None:
    """Give a room a Slack channel, and carry new messages both ways.

    The room's owner needs COUNCIL_SLACK_BOT_TOKEN. Run it again to see how the bridge is doing.
    """
    with run.client() as client:
        result = client.call("link_slack", {"room_id": room, "humans": invite or []})
    run.end_if_json(result)
    channel = result["channel"]
    state = "is bridged to" if channel.get("id") else "will be bridged, once Slack answers, to"
    terminal.say(f"{result['room_id']} {state} #{channel['name']}.")
    if problem := channel.get("problem"):
        terminal.note(f"The bridge is behind: {problem}.")
    for human in result["invited"]:
        terminal.say(f"Invited {human['displayName']}.")
    for skip in result["skipped"]:
        terminal.note(f"Skipped {skip['ref']}: {skip['reason']}.")


@command(slack)
def unlink(run: Invocation, room: Room) -> None:
    """Stop bridging a room. Its channel stays as it is."""
    with run.client() as client:
        result = client.call("unlink_slack", {"room_id": room})
    run.end_if_json(result)
    terminal.say(f"{result['room_id']} {'is no longer' if result['was_linked'] else 'was not'} bridged.")
