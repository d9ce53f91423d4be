from typing import Annotated

import typer

from council_gateway.cli import briefs
from council_gateway.cli.calling import Invocation, command, report

app = typer.Typer()


@command(app)
def context(
    run: Invocation,
    query: Annotated[list[str], typer.Argument(metavar="QUERY", help="A matter, or plain words.")],
    search: Annotated[bool, typer.Option("--search", help="Search even if the words name a matter.")] = False,
    limit: Annotated[int | None, typer.Option(min=1, max=50, metavar="N", help="Hits. Default 10.")] = None,
) -> None:
    """Show where a matter stands. If the words name none, search notes and agents' conversations."""
    words = " ".join(query)
    with run.client() as client:
        brief = None if search else client.continue_matter(query=words)
        found = None if brief and brief.matter else client.search_context(query=words, limit=limit)
    results = {"brief": brief, "search": found}
    warnings = [warning for result in results.values() if result for warning in result.warnings]
    report(warnings)
    run.end_if_json(results)
    if brief:
        briefs.show_brief(brief)
    if found:
        briefs.show_found(found, warnings)
