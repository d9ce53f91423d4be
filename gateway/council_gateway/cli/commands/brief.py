from typing import TYPE_CHECKING, Annotated

import typer

from council_gateway.cli import terminal
from council_gateway.cli.calling import Author, Invocation, author_for, command, report
from council_gateway.cli.terminal import Styled
from council_gateway.cli.views import INDENT, local_time
from council_gateway.render.brief_parts import HEADINGS
from council_gateway.render.reach import absence

if TYPE_CHECKING:
    from council_gateway.client.models import BriefEntry

app = typer.Typer()


@command(app)
def brief(
    run: Invocation,
    room: Annotated[str | None, typer.Argument(metavar="[ROOM]", help="Only this room.")] = None,
    project: Annotated[str | None, typer.Option(metavar="NAME", help="Only this project.")] = None,
    author: Author = None,
    page: Annotated[str | None, typer.Option("--page", metavar="PAGE", help="The rest of one part.")] = None,
) -> None:
    """Catch up: the decisions that stand, your work and mail, what is ready or open, and what changed."""
    with run.client() as client:
        result = client.brief(room_id=room, project=project, author=author_for(client, author), page=page)
    report(result.warnings)
    run.end_if_json(result)
    parts = [part for part in HEADINGS if getattr(result, part) or part in result.more]
    for part in parts:
        since = f" since {local_time(result.since)}" if part == "changes" and result.since else ""
        terminal.say(Styled(HEADINGS[part] + since, "bold"))
        for entry in getattr(result, part):
            _show(entry)
        if part in result.more:
            terminal.say(Styled(f"For more, add --page {result.more[part]}", "dim"))
        terminal.say()
    if not parts:
        terminal.note(absence("Nothing to catch up on.", result.warnings))


def _show(entry: "BriefEntry") -> None:
    facts = [entry.at and local_time(entry.at), entry.state, entry.due and f"ends {local_time(entry.due)}"]
    terminal.say(
        Styled(f"#{entry.id}  " if entry.id else "", "dim"),
        entry.room_id,
        Styled(f"  {entry.who}" if entry.who else "", "cyan"),
        Styled("".join(f"  {fact}" for fact in facts if fact), "dim"),
    )
    if entry.text:
        terminal.say_block(entry.text, INDENT)
