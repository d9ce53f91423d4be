import typer

from council_gateway.cli import terminal
from council_gateway.cli.calling import Invocation, command

app = typer.Typer()
notify = typer.Typer(help="Try this node's notifications.", no_args_is_help=True)
app.add_typer(notify, name="notify")


@command(notify, "test")
def try_them(run: Invocation) -> None:
    """Have the running node send a test notification to each URL in its COUNCIL_NOTIFY.

    The exit status is 1 if any of them fails.
    """
    with run.client() as client:
        result = client.call("try_notifications", {})
    if run.as_json:
        terminal.say_json(result)
    else:
        terminal.say(f"This node notifies {result['person']}.")
        for target in result["targets"]:
            terminal.say(f"URL {target['position']} ({target['scheme']}): {target.get('problem') or 'sent'}.")
        for warning in result["warnings"]:
            terminal.warn(warning)
    if any(target.get("problem") for target in result["targets"]):
        raise typer.Exit(1)
