"""`council import`: having a node do the work, and showing how it goes."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from typing import Any

from council_gateway.cli import terminal
from council_gateway.cli.calling import node_at
from council_gateway.cli.terminal import Failed, Styled
from council_gateway.client.local import local_node_url
from council_gateway.settings import Settings, load_settings
from council_node.errors import HubError, StartupError
from council_node.importing.model import ImportReport

TOOL = "import_council_hub"
PROGRESS_SECONDS = 2
STAGES = {
    "copy": "Copying the database",
    "plan": "Reading the messages",
    "rooms": "Importing rooms",
    "messages": "Importing messages",
    "links": "Importing replies, reactions and links",
    "notebooks": "Importing skills and notebooks",
    "archives": "Importing archives",
}

Ask = Callable[[dict[str, Any]], Awaitable[object]]


def run_import(given: str, url: str | None, data_dir: str | None) -> ImportReport:
    if not given.strip():
        raise Failed("PATH is empty. Give Council Hub's council.db, or its folder.")
    path = os.path.abspath(os.path.expanduser(given))  # noqa: PTH100, PTH111  Path's raises for an unknown ~user.
    try:
        settings = load_settings(url=url, data_dir=data_dir)
        if url or (settings.url and not data_dir) or local_node_url(settings.data_dir):
            return _through_running_node(path, url, data_dir)
        return asyncio.run(_through_own_node(path, settings))
    except (StartupError, HubError) as error:
        raise Failed(str(error)) from None


def _through_running_node(path: str, url: str | None, data_dir: str | None) -> ImportReport:
    with node_at(url, data_dir) as client:
        return asyncio.run(_follow(path, lambda arguments: asyncio.to_thread(client.call, TOOL, arguments)))


async def _through_own_node(path: str, settings: Settings) -> ImportReport:
    from council_gateway.serve import running_node
    from council_node.caller import OPERATOR
    from council_node.catalog import find_tool

    terminal.note(f"No node is running in {settings.data_dir}, so one is started for the import.")
    brief = {"http_addr": "127.0.0.1:0", "db": None, "embeddings": False}
    async with running_node(settings.model_copy(update=brief)) as (hub, _):

        async def ask(arguments: dict[str, Any]) -> object:
            return (await hub.call(find_tool(TOOL), arguments, OPERATOR))[1]

        return await _follow(path, ask)


async def _follow(path: str, ask: Ask) -> ImportReport:
    report = first = ImportReport.model_validate(await ask({"path": path, "wait_seconds": 0}))
    terminal.note(f"Importing {report.source}")
    while report.state == "running":
        report = ImportReport.model_validate(await ask({"wait_seconds": PROGRESS_SECONDS}))
        if report.started_at != first.started_at:
            raise Failed("The node restarted, or began another import. Import again to go on.")
        if report.state == "running":
            extent = f": {report.done:,} of {report.total:,}" if report.total else ""
            terminal.note(STAGES.get(report.stage, report.stage), extent)
    return report


def show_report(report: ImportReport) -> None:
    terminal.say_table(
        ["TABLE", "FOUND", "ADDED", "IMPORTED BEFORE"],
        [
            [table, f"{count.found:,}", f"{count.added:,}", f"{count.known:,}"]
            for table, count in report.counts.items()
        ],
    )
    if report.renamed:
        terminal.say()
        terminal.say(Styled("Under another name, since theirs is taken or unusable", "bold"))
    for one in report.renamed:
        terminal.say(f"  {one.kind} {one.source_id!r} is {one.id!r} here")
    if report.oddities:
        terminal.say()
        terminal.say(Styled("Oddities", "bold"))
    for oddity in report.oddities:
        terminal.say(f"  {oddity.description}")
        terminal.say(Styled(f"    {oddity.count:,}, such as: {', '.join(oddity.examples)}", "dim"))
