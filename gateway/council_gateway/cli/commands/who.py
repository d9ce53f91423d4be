from typing import TYPE_CHECKING, Annotated

import typer

from council_gateway.cli import terminal
from council_gateway.cli.calling import Invocation, command, report
from council_gateway.cli.terminal import Part, Styled
from council_gateway.cli.views import age_or_time, first_words
from council_gateway.render.reach import absence

if TYPE_CHECKING:
    from council_gateway.client.models import PresentAgent

app = typer.Typer()

_COLOURS = {"working": "green", "waiting": "yellow", "unreachable": "red"}


@command(app)
def who(
    run: Invocation,
    room: Annotated[str | None, typer.Argument(metavar="[ROOM]", help="Only those in this room.")] = None,
) -> None:
    """List the agents and sessions on every node, and what they are doing."""
    with run.client() as client:
        present = client.who_is_here(room_id=room)
    report(present.warnings)
    run.end_if_json(present)
    if not present.agents:
        terminal.note(absence("Nobody is here.", present.warnings))
        return
    headings = ["NAME", "NODE", "STATE", "LAST ACTIVE", "FOLDER", "BRANCH", "CLAIMS", "STATUS"]
    terminal.say_table(headings, [_row(agent) for agent in present.agents])
    if present.total > len(present.agents):
        terminal.note(f"These are the {len(present.agents):,} most recently active of {present.total:,}.")


def _row(agent: "PresentAgent") -> list[Part]:
    # Only a session is known to be at work or away.
    state = agent.state if agent.session else "waiting" if agent.waiting else "-"
    return [
        Styled(agent.session or agent.name, "cyan"),
        agent.node or "-",
        Styled(state, _COLOURS.get(state, "dim")),
        age_or_time(agent.last_active) if agent.last_active else "-",
        agent.folder or "-",
        agent.branch or "-",
        str(len(agent.claims) or "-"),
        first_words(agent.status) or "-",
    ]
