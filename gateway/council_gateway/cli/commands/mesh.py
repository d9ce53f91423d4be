from typing import Annotated

import typer

from council_gateway.cli import terminal, views
from council_gateway.cli.calling import Invocation, command, report, text_or_stdin

app = typer.Typer()


@command(app)
def invite(
    run: Invocation,
    home: Annotated[
        bool, typer.Option("--home", help="Have the new public rooms of whoever joins live on this node.")
    ] = False,
) -> None:
    """Print a token with which other machines join this node's mesh.

    A node without a cookie gets a strong one, which is kept in its data folder, and opens its mesh port.
    The token holds the cookie and does not expire: whoever has it can read and write every public room.
    """
    from council_gateway.cli.temporary_node import call_once
    from council_node.admin.invitations.operations import MeshInvitation

    invitation = MeshInvitation.model_validate(
        call_once(run.node(), "invite_node", {"home": True} if home else {})
    )
    run.end_if_json(invitation)
    for note in invitation.notes:
        terminal.note(note)
    terminal.note(f"On a machine that can reach {' or '.join(invitation.addresses)}, run `council join`")
    terminal.note("with this token. Keep it secret: it opens every public room.")
    terminal.say(invitation.token)


@command(app)
def join(
    run: Invocation,
    token: Annotated[str, typer.Argument(metavar="TOKEN", help="From `council invite`. - reads stdin.")],
    switch: Annotated[
        bool,
        typer.Option("--switch", help="Leave the mesh that this node is in, if the token is for another."),
    ] = False,
) -> None:
    """Join the mesh that a token invites to.

    The cookie and addresses are kept in the data folder. A running node joins at once, and any other when
    it starts. If no address answers, the command fails with the reasons, and the node keeps trying.
    """
    from council_gateway.cli.temporary_node import call_once
    from council_gateway.server.invitations.ticket import Ticket
    from council_node.admin.invitations.operations import MeshJoined

    offered = Ticket.from_token(text_or_stdin(token))
    node = run.node()
    result = MeshJoined.model_validate(
        call_once(node, "join_mesh", {"token": offered.token(), "switch": switch})
    )
    # The node checks its own settings, but it cannot see those of this shell.
    if (cookie := node.settings.cookie) and cookie.get_secret_value() != offered.cookie:
        terminal.warn(
            f"{node.settings.cookie_origin} holds another cookie here. It would override the token's if the node "
            "were started from this shell, so remove it."
        )
    for note in result.notes:
        terminal.note(note)
    if run.as_json:
        terminal.say_json(result)
    elif result.state == "joined":
        terminal.say(f"Joined the mesh with {', '.join(result.reached)}.")
    elif result.state == "stored":
        terminal.say("Stored the token. No node is running: `council serve` starts one and joins the mesh.")
    if result.state == "retrying":
        lines = [
            "The token is stored, but no other node has answered.",
            *(f"{seed.seed}: {seed.problem}" for seed in result.seeds if seed.problem),
            "This node keeps trying. `council status` shows how that goes.",
        ]
        raise terminal.Failed("\n".join(lines))


@command(app)
def forget(
    run: Invocation,
    node: Annotated[str, typer.Argument(metavar="NODE", help="Its name or id, from `council status`.")],
    discard_copies: Annotated[
        bool,
        typer.Option("--discard-copies", help="Delete the mirrors of its rooms, and with them the rooms."),
    ] = False,
) -> None:
    """Drop a node that is gone for good, on every node.

    It must be dead or have left. Warnings about it end, and the ids of its rooms are free again. It keeps
    the cookie: if it comes back, it rejoins with its rooms. To keep its rooms without it, use `council adopt`.
    """
    with run.client() as client:
        result = client.call("forget_node", {"node": node, "discard_copies": discard_copies})
    run.end_if_json(result)
    terminal.say(f"Forgot {result['node']} ({result['id']}). Room ids freed: {result['rooms']:,}.")


@command(app)
def status(run: Invocation) -> None:
    """Show the node and the peers that it knows."""
    with run.client() as client:
        cluster = client.cluster_status()
        if run.as_json:
            terminal.say_json(cluster)
        else:
            views.show_status(cluster, client.url)
    report(cluster.warnings)
