from typing import Annotated

import typer

from council_gateway.cli import terminal
from council_gateway.cli.calling import AsJson, DataDir, Url, login_name, node_at, report
from council_gateway.cli.views import local_time

app = typer.Typer()


@app.command()
def claims(
    room: Annotated[str | None, typer.Argument(metavar="[ROOM]", help="Only this room's.")] = None,
    as_json: AsJson = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """List who holds which tasks and paths, on every node."""
    with node_at(url, data_dir) as client:
        present = client.who_is_here(room_id=room)
    warnings = report(present.warnings)
    held = sorted((it for agent in present.agents for it in agent.claims), key=lambda it: it.expires_at)
    if as_json:
        terminal.say_json({"claims": [it.model_dump(mode="json") for it in held], "warnings": warnings})
    elif held:
        terminal.say_table(
            ["Claim", "Holder", "Room", "Until", "Repository", "Task and paths"],
            [
                [
                    it.handle or it.claim_id,
                    it.session or it.holder,
                    it.room_id,
                    local_time(it.expires_at),
                    it.repo or "",
                    ", ".join(
                        filter(
                            None,
                            [f"{it.task:.8} ({it.title})" if it.title else it.task, *it.paths],
                        )
                    ),
                ]
                for it in held
            ],
        )
    else:
        terminal.note("The nodes that answered have no claims." if warnings else "Nothing is claimed.")


@app.command()
def release(
    claim: Annotated[str, typer.Argument(metavar="CLAIM", help="Its id, from `council claims`.")],
    force: Annotated[
        bool, typer.Option("--force", help="Even if it is somebody else's, who is then told.")
    ] = False,
    outcome: Annotated[str | None, typer.Option(metavar="TEXT", help="Post this to the room.")] = None,
    author: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: COUNCIL_KEY's name, or your login name.")
    ] = None,
    as_json: AsJson = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Give up a claim. With --force, an operator can release anyone's."""
    from council_gateway.client.models import ClaimReleased

    with node_at(url, data_dir) as client:
        author = author or (None if client.has_own_key else login_name())
        arguments = {"claim_id": claim, "force": force, "outcome": outcome, "author": author}
        ended = ClaimReleased.model_validate(client.call("release_claim", arguments))
    report(ended.warnings)
    if as_json:
        terminal.say_json(ended)
        return
    what = f"{ended.handle or ended.claim_id} of {ended.session or ended.holder}"
    said = {
        "held": f"Released claim {what}{', who has been told' if ended.ended == 'forced' else ''}.",
        "expired": f"Claim {what} had already expired.",
        "released": f"Claim {what} was already released.",
    }
    terminal.say(said[ended.was])
