import sys
from typing import TYPE_CHECKING, Annotated

import typer

from council_gateway.cli import terminal
from council_gateway.cli.calling import AsJson, DataDir, Url, node_at, report

if TYPE_CHECKING:
    from council_gateway.client.models import NodeAdopted

app = typer.Typer()

ADOPTION_SECONDS = 3600.0


@app.command()
def adopt(
    node: Annotated[str, typer.Argument(metavar="NODE", help="Its name or id, from `council status`.")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    as_json: AsJson = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Declare a dead node lost, and carry its public rooms on from their freshest mirrors.

    It shows how old each copy is, and asks. What the node wrote after that is missing, unless it comes back:
    it then hands that over. Once none of its rooms is left, the node is forgotten.
    """
    with node_at(url, data_dir, ADOPTION_SECONDS) as client:
        if not yes:
            plan = client.adopt_node(node=node, dry_run=True)
            _show(plan, as_json)
            if as_json or not sys.stdin.isatty():
                raise terminal.Failed("Nothing was changed. To adopt these rooms, add --yes.")
            typer.confirm(f"Declare {plan.node!r} lost?", abort=True, err=True)
            node = plan.id
        result = client.adopt_node(node=node)
    _show(result, as_json)
    if not result.forgotten:
        raise terminal.Failed(
            f"Some rooms of {result.node} were not adopted. Run this again once their mirrors are back, "
            f"or give them up with `council forget {result.id}`."
        )


def _show(result: "NodeAdopted", as_json: bool) -> None:
    from council_gateway.cli.views import age_or_time

    report(result.warnings)
    if as_json:
        terminal.say_json(result.model_dump(mode="json"))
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
