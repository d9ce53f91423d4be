from typing import TYPE_CHECKING, Annotated

import typer

from council_gateway.cli import terminal
from council_gateway.cli.calling import DataDir, Url, node_at
from council_gateway.cli.views import INDENT, local_time

if TYPE_CHECKING:
    from council_gateway.client.models import Matter

app = typer.Typer()


@app.command()
def share(
    matter: Annotated[str | None, typer.Argument(metavar="MATTER", help="Its name or an alias.")] = None,
    decline: Annotated[bool, typer.Option("--decline", help="Keep it private.")] = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Share a matter with every node, or decline to. With no matter, list what agents have proposed."""
    from council_gateway.cli.identity.origin import in_agents_shell

    if decline and not matter:
        raise typer.BadParameter("Name the matter to keep private.")
    if matter and in_agents_shell():
        raise terminal.Failed(
            "Only a person can answer, and this is an agent's shell. Use your own terminal."
        )
    with node_at(url, data_dir) as client:
        if not matter:
            _show_proposals(client.list_matters().matters)
            return
        answer = {"matter": matter, "proposal": "decline" if decline else "confirm"}
        name = client.call("update_matter", answer)["matter"]["name"]
    shared = "is shared. Every node reads its notes, and copies of the records that they cite."
    terminal.say(f"{name} {'stays private.' if decline else shared}")


def _show_proposals(matters: list["Matter"]) -> None:
    waiting = [(it.name, it.proposal) for it in matters if it.proposal and not it.proposal.declined]
    for name, proposal in waiting:
        terminal.say(
            terminal.Styled(name, "bold"), f"  by {proposal.author}, {local_time(proposal.created_at)}"
        )
        if proposal.reason:
            terminal.say_block(proposal.reason, INDENT)
    how = "Read one with `council context MATTER`. Answer with `council share MATTER`, or add --decline."
    terminal.note(how if waiting else "No proposal waits on this node.")
