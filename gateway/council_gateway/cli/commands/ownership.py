import sys
from typing import TYPE_CHECKING, Annotated

import typer

from council_gateway.cli import terminal
from council_gateway.cli.calling import Invocation, command, report
from council_gateway.cli.views import age_or_time

if TYPE_CHECKING:
    from council_gateway.client.models import NodeAdopted


app = typer.Typer()

ADOPTION_SECONDS = 3600.0


@command(app)
def adopt(
    run: Invocation,
    node: Annotated[str, typer.Argument(metavar="NODE", help="Its name or id, from `council status`.")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
) -> None:
    """Take over the public rooms of a dead node, from their most recent mirrors.

    It shows how old each copy is, and asks before it changes anything. Messages that the node stored after a
    copy was taken are missing. If the node ever comes back, it sends them to the room's new owner. Once all
    of its rooms have been adopted, the node is forgotten.
    """
    adopt_rooms(run, node, yes=yes)


def adopt_rooms(run: Invocation, node: str, *, yes: bool) -> None:
    with run.client(timeout=ADOPTION_SECONDS) as client:
        if not yes:
            plan = client.adopt_node(node=node, dry_run=True)
            _show(plan, run.as_json)
            if run.as_json or not sys.stdin.isatty():
                raise terminal.Failed("Nothing was changed. To adopt these rooms, add --yes.")
            typer.confirm(f"Declare {plan.node!r} lost?", abort=True, err=True)
            node = plan.id
        result = client.adopt_node(node=node)
    _show(result, run.as_json)
    if not result.forgotten:
        raise terminal.Failed(
            f"Some rooms of {result.node} were not adopted. Run this again once their mirrors are back, "
            f"or give them up with `council forget {result.id}`."
        )


def _show(result: "NodeAdopted", as_json: bool) -> None:
    report(result.warnings)
    if as_json:
        terminal.say_json(result)
        return
    heard = f", last heard {age_or_time(result.last_contact)}" if result.last_contact else ""
    verb = "to adopt" if result.dry_run else "adopted"
    terminal.say(f"Rooms {verb} from {result.node} ({result.id}{heard}): {len(result.rooms):,}.")
    rows = [[room.room_id, room.node, age_or_time(room.as_of)] for room in result.rooms]
    rows += [[room_id, "", "no copy"] for room_id in result.without_copy]
    if rows:
        terminal.say_table(["Room", "New owner", "Copy from"], rows)
    for failure in result.failures:
        terminal.warn(f"{failure.item}: {failure.message}")


@command(app)
def drain(
    run: Invocation,
    to: Annotated[
        str | None,
        typer.Option("--to", metavar="NODE", help="Send every room there, in place of spreading them."),
    ] = None,
    home: Annotated[
        bool, typer.Option("--home", help="Send them to this node's home, and leave its matters here.")
    ] = False,
) -> None:
    """Move all of this node's public rooms to the other live nodes, before it is taken away.

    The rooms stay in use. Private rooms stay here, and are listed. It fails if any public room is left, and
    can be run again.
    """
    from council_gateway.cli.draining import drain_node

    with run.client() as client:
        report = drain_node(client, to, home=home, tell=(lambda line: None) if run.as_json else terminal.say)
    if run.as_json:
        terminal.say_json(report)
    else:
        terminal.say(f"Rooms moved: {len(report.moved):,}.")
        if report.private_rooms:
            terminal.say(f"Private rooms that stay: {', '.join(report.private_rooms)}.")
    if report.failed:
        lines = (f"{room}: {reason}" for room, reason in report.failed.items())
        raise terminal.Failed("\n".join(["These public rooms are still here:", *lines]))
