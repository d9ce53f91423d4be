import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from council_gateway.cli import terminal
from council_gateway.cli.calling import AsJson, ChosenNode, Invocation, Url, command
from council_gateway.cli.terminal import Failed

app = typer.Typer()

BACKUP_SECONDS = 3600
FROM_PEERS = (
    "Its peers will tell the node what was purged, revoked or made private since the backup, as far as they "
    "know: start it with the cookie. They know nothing of private rooms and conversations: purge there again."
)
FROM_NOBODY = (
    "The backup knows of no peer either. So what was purged, revoked or made private since the backup "
    "may be back, and you must do that again."
)

Folder = Annotated[str | None, typer.Option("--data-dir", metavar="FOLDER", help="The node's data folder.")]


@app.command()
def backup(
    file: Annotated[str, typer.Argument(metavar="FILE", help="The file to write.")],
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace FILE if it exists.")] = False,
    as_json: AsJson = False,
    url: Url = None,
    data_dir: Folder = None,
) -> None:
    """Write a consistent copy of a node's database, private rooms included.

    The node may be running, and goes on taking writes. It writes FILE itself, so with --url FILE is on that
    node's machine. The copy does not hold mesh.json, operator.key or the keys that clients were given.
    """
    from council_node.admin.backups.taking import NOT_HELD, BackupTaken, back_up_stopped

    target = _full_path(file)
    node = ChosenNode(url, data_dir)
    if node.is_stopped():
        taken = back_up_stopped(node.data_dir, target, overwrite=overwrite)
    else:
        with node.client(timeout=BACKUP_SECONDS) as client:
            answer = client.call("back_up_node", {"path": str(target), "overwrite": overwrite})
        taken = BackupTaken.model_validate(answer)
    if as_json:
        terminal.say_json(taken.model_dump(include={"path", "size_bytes"}))
    else:
        terminal.say(f"Wrote {taken.size_bytes:,} bytes to {taken.path}")
        terminal.say(NOT_HELD)


@app.command()
def restore(
    file: Annotated[str, typer.Argument(metavar="FILE", help="What `council backup` wrote.")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    data_dir: Folder = None,
) -> None:
    """Put a backup in the place of a stopped node's database.

    FILE is checked first, and nothing is replaced if it fails. The database that it replaces is kept under
    copies/ in the data folder. What was purged, revoked or made private since the backup stays so. If
    neither that database nor a peer can tell what that was, it says so, and at a terminal asks first.
    """
    from council_gateway.settings import load_settings
    from council_node.admin.backups import restoring
    from council_node.app import hooks

    def warn(unknown: restoring.Unknown) -> None:
        terminal.warn(f"{unknown.cause}. {FROM_PEERS if unknown.has_peers else FROM_NOBODY}")
        if not (yes or unknown.has_peers) and sys.stdin and sys.stdin.isatty():
            typer.confirm("Restore all the same?", abort=True, err=True)

    folder = load_settings(data_dir=data_dir).data_dir
    restored = restoring.restore(_full_path(file), folder, hooks(), warn)
    terminal.say(f"Restored into {folder}. Rooms: {restored.rooms:,}. Messages: {restored.messages:,}.")
    if restored.replaced:
        terminal.say(f"The database that was there is kept as {restored.replaced}")


def _full_path(given: str) -> Path:
    if not given.strip():
        raise Failed("FILE is empty. Name the backup's file.")
    return Path(os.path.expanduser(given)).absolute()  # noqa: PTH111  Path's raises for an unknown ~user.


@command(app, "import")
def import_(
    run: Invocation,
    path: Annotated[str, typer.Argument(metavar="PATH", help="Council Hub's council.db, or its folder.")],
) -> None:
    """Import a Council Hub database, with its archives.

    The source is never written, and Council Hub may be running. Importing again adds only what is new
    there, and brings back nothing that was deleted here. If no node is running, one is started for the
    import. With --url, PATH is on that node's machine.
    """
    from council_gateway.cli.importing import run_import, show_report

    report = run_import(path, run)
    if run.as_json:
        terminal.say_json(report)
    if report.error:
        raise terminal.Failed(report.error)
    if not run.as_json:
        show_report(report)
