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
    expires: Annotated[str | None, typer.Option(metavar="TIME", help="Such as 30m or 7d.")] = None,
    once: Annotated[
        bool, typer.Option("--once", help="Let only one node in. By default it expires in a day.")
    ] = False,
) -> None:
    """Print a token with which other machines join this node's mesh.

    With --once or --expires it is an invitation, which only this node exchanges for the cookie, and which you
    can withdraw. With neither, it holds the cookie and works until that is changed. Whoever joins can read and
    write every public room. A node without a cookie gets a strong one, and opens its mesh port.
    """
    from council_gateway.cli.temporary_node import call_once
    from council_node.admin.invitations.operations import MeshInvitation

    options = {"home": home or None, "expires": expires, "once": once or None}
    given = {name: value for name, value in options.items() if value is not None}
    invitation = MeshInvitation.model_validate(call_once(run.node(), "invite_node", given))
    run.end_if_json(invitation)
    for note in invitation.notes:
        terminal.note(note)
    terminal.note(f"On a machine that can reach {' or '.join(invitation.addresses)}, run `council join`")
    terminal.note("with this token. Keep it secret: it opens every public room.")
    if terms := invitation.invitation:
        until = views.local_time(terms.expires_at)
        terminal.note(f"It works {'once, ' if terms.once else ''}until {until}. Its id is {terms.id}.")
    else:
        terminal.note("It holds the cookie and does not expire. `council invite --once` makes a safer one.")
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
    it starts. An invitation is exchanged now, so the node that made it must answer. If no address of a token
    that holds the cookie answers, the command fails with the reasons, and the node keeps trying.
    """
    from council_gateway.cli.temporary_node import call_once
    from council_gateway.server.invitations.invitation import read_token
    from council_gateway.server.invitations.ticket import Ticket
    from council_node.admin.invitations.operations import MeshJoined

    offered = read_token(token := text_or_stdin(token))
    node = run.node()
    result = MeshJoined.model_validate(call_once(node, "join_mesh", {"token": token, "switch": switch}))
    # The node checks its own settings, but it cannot see those of this shell.
    joined = offered if isinstance(offered, Ticket) else Ticket.load(node.data_dir)
    if joined and (cookie := node.settings.cookie) and cookie.get_secret_value() != joined.cookie:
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
