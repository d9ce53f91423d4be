"""`council import`: having a node do the work, and showing how it goes."""

import os

from council_gateway.cli import terminal
from council_gateway.cli.calling import Invocation
from council_gateway.cli.temporary_node import Ask, with_a_node
from council_gateway.cli.terminal import Failed, Styled
from council_node.admin.importing.model import ImportReport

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


def run_import(given: str, run: Invocation) -> ImportReport:
    if not given.strip():
        raise Failed("PATH is empty. Give Council Hub's council.db, or its folder.")
    path = os.path.abspath(os.path.expanduser(given))  # noqa: PTH100, PTH111  Path's raises for an unknown ~user.
    return with_a_node(run.node(), "import", lambda ask: _follow(path, ask))


async def _follow(path: str, ask: Ask) -> ImportReport:
    report = first = ImportReport.model_validate(await ask(TOOL, {"path": path, "wait_seconds": 0}))
    terminal.note(f"Importing {report.source}")
    while report.state == "running":
        report = ImportReport.model_validate(await ask(TOOL, {"wait_seconds": PROGRESS_SECONDS}))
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
