from typing import Annotated

import typer

from council_gateway.cli import briefs, terminal
from council_gateway.cli.calling import AsJson, DataDir, Url, node_at, report

app = typer.Typer()


@app.command()
def context(
    query: Annotated[list[str], typer.Argument(metavar="QUERY", help="A matter, or plain words.")],
    search: Annotated[bool, typer.Option("--search", help="Search even if the words name a matter.")] = False,
    limit: Annotated[int | None, typer.Option(min=1, max=50, metavar="N", help="Hits. Default 10.")] = None,
    as_json: AsJson = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Show where a matter stands. If the words name none, search notes and agents' conversations."""
    words = " ".join(query)
    with node_at(url, data_dir) as client:
        brief = None if search else client.continue_matter(query=words)
        found = None if brief and brief.matter else client.search_context(query=words, limit=limit)
    results = {"brief": brief, "search": found}
    warnings = [warning for result in results.values() if result for warning in result.warnings]
    report(warnings)
    if as_json:
        terminal.say_json(results)
        return
    if brief:
        briefs.show_brief(brief)
    if found:
        briefs.show_found(found, warnings)
