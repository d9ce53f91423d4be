from typing import TYPE_CHECKING, Annotated

import typer

from council_gateway.cli import briefs, terminal
from council_gateway.cli.calling import ChosenNode, DataDir, Invocation, Url, command, report
from council_gateway.cli.views import INDENT, local_time

if TYPE_CHECKING:
    from council_gateway.client.models import Matter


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


@app.command()
def share(
    matter: Annotated[str | None, typer.Argument(metavar="MATTER", help="Its name or an alias.")] = None,
    decline: Annotated[bool, typer.Option("--decline", help="Keep it private.")] = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Share a matter with every node, or decline to. With no matter, list what agents have proposed."""
    from council_gateway.client.session import in_agents_shell

    if decline and not matter:
        raise typer.BadParameter("Name the matter to keep private.")
    if matter and in_agents_shell():
        raise terminal.Failed(
            "Only a person can answer, and this is an agent's shell. Use your own terminal."
        )
    with ChosenNode(url, data_dir).client() as client:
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


@command(app)
def sync(
    run: Invocation,
    source: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KIND=PATH",
            help="Follow this file or folder. KIND is codex, claude, gemini, opencode or zcode.",
        ),
    ] = None,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Ask nothing: follow the usual places, or purge.")
    ] = False,
    verify: Annotated[bool, typer.Option("--verify", help="Also check logs that look unchanged.")] = False,
    forget: Annotated[
        list[str] | None,
        typer.Option(metavar="KIND=PATH", help="Stop following this source. What was archived stays."),
    ] = None,
    purge: Annotated[
        str | None, typer.Option(metavar="CONVERSATION", help="Destroy an archived conversation for good.")
    ] = None,
) -> None:
    """Archive coding agents' past conversations, so that any agent can search them.

    Logs are only read, secrets are masked, and the archive never leaves the node. Without --source, this
    offers the places where agents usually keep their logs. The node then follows its sources by itself.
    If no node is running, one is started for the sync. With --url, PATH is on that node's machine.
    """
    from council_gateway.cli import syncing
    from council_gateway.cli.temporary_node import with_a_node

    if sum(map(bool, (source or verify, forget, purge is not None))) > 1:
        raise typer.BadParameter("--forget and --purge each stand alone: run them one at a time.")
    sources = [syncing.parse_source(text) for text in source or forget or ()]
    if purge is not None:
        if not yes:
            syncing.confirm_purge(purge)
        with_a_node(run.node(), "purge", lambda ask: syncing.purge(ask, purge, run.as_json))
    elif forget:
        with_a_node(run.node(), "change", lambda ask: syncing.forget(ask, sources, run.as_json))
    else:
        status = with_a_node(run.node(), "sync", lambda ask: syncing.sync(ask, sources, yes, verify))
        syncing.show_status(status, run.as_json)
