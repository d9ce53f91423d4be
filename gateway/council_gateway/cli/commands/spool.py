from pathlib import Path
from typing import Annotated

import typer

from council_gateway.api.spool.registry import register, spools, unregister
from council_gateway.cli import terminal
from council_gateway.cli.calling import AsJson, ChosenNode, DataDir
from council_gateway.cli.terminal import Failed

app = typer.Typer()
spool = typer.Typer(no_args_is_help=True, help="Let an agent call tools by writing files.")
app.add_typer(spool, name="spool")

Name = Annotated[str, typer.Argument(metavar="NAME", help="The agent's key, from `council keys list`.")]


@spool.command()
def add(
    name: Name,
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Where only that agent can write.")],
    data_dir: DataDir = None,
) -> None:
    """Answer each X.request.json in a folder with X.reply.json, under a key. Run it on the node's machine."""
    home = ChosenNode(None, data_dir).data_dir
    with ChosenNode(None, str(home)).client() as client:
        roles = {key["name"]: key["role"] for key in client.call("list_keys", {})["keys"]}
    if name not in roles:
        raise Failed(f"There is no key named {name!r}. Make one with `council keys add`.")
    if roles[name] != "agent":
        raise Failed("A spool cannot act under an operator's key. Give the agent a key of its own.")
    try:
        folder = register(home, name, folder)
    except (OSError, ValueError) as error:
        raise Failed(f"The spool was not added: {error}") from None
    terminal.say(f"Requests in {folder} are now answered as {name}.")


@spool.command("list")
def list_(as_json: AsJson = False, data_dir: DataDir = None) -> None:
    """List this node's spools."""
    found = {name: str(folder) for name, folder in spools(ChosenNode(None, data_dir).data_dir).items()}
    if as_json:
        terminal.say_json({"spools": [{"name": name, "folder": folder} for name, folder in found.items()]})
    else:
        terminal.say_table(["NAME", "FOLDER"], [list(row) for row in found.items()])


@spool.command()
def remove(name: Name, data_dir: DataDir = None) -> None:
    """Stop answering in an agent's folder. Its files and its key stay."""
    try:
        unregister(ChosenNode(None, data_dir).data_dir, name)
    except FileNotFoundError:
        raise Failed(f"{name!r} has no spool. See `council spool list`.") from None
    terminal.say(f"Removed the spool of {name}.")
