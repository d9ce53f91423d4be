from typing import Annotated

import typer

from council_gateway.cli import terminal, views
from council_gateway.cli.calling import Invocation, command

app = typer.Typer()
invitations = typer.Typer(no_args_is_help=True, help="List and withdraw the invitations that this node made.")
app.add_typer(invitations, name="invitations")


@command(invitations, "list")
def list_(
    run: Invocation,
    everything: Annotated[bool, typer.Option("--all", help="Those that ended in the last week too.")] = False,
) -> None:
    """List this node's open invitations, from `council invite --once` or `--expires`."""
    from council_gateway.cli.temporary_node import call_once
    from council_node.admin.invitations.operations import InvitationList

    result = InvitationList.model_validate(call_once(run.node(), "list_invitations", {"all": everything}))
    run.end_if_json(result)
    if not result.invitations:
        terminal.note("No invitation of this node is open.")
        return
    terminal.say_table(
        ["ID", "STATE", "ADMITS", "EXPIRES", "USED BY"],
        [
            [
                it.id,
                it.state,
                "one" if it.once else "many",
                views.local_time(it.expires_at),
                ", ".join(it.used_by),
            ]
            for it in result.invitations
        ],
    )


@command(invitations)
def withdraw(
    run: Invocation,
    invitation: Annotated[str, typer.Argument(metavar="ID", help="From `council invitations list`.")],
) -> None:
    """Stop an invitation from working. Nodes that it has let in stay: `council evict` shuts one out."""
    from council_gateway.cli.temporary_node import call_once
    from council_node.admin.invitations.operations import InvitationInfo

    result = InvitationInfo.model_validate(call_once(run.node(), "withdraw_invitation", {"id": invitation}))
    run.end_if_json(result)
    terminal.say(f"Withdrew invitation {result.id}.")
    if result.used_by:
        terminal.warn(f"It has let in {', '.join(result.used_by)}. To shut a node out, use `council evict`.")
