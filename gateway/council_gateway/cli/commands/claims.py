from typing import Annotated

import typer

from council_gateway.cli import terminal
from council_gateway.cli.calling import Author, Invocation, author_for, command, report
from council_gateway.cli.views import local_time

app = typer.Typer()


@command(app)
def claims(
    run: Invocation,
    room: Annotated[str | None, typer.Argument(metavar="[ROOM]", help="Only this room's.")] = None,
) -> None:
    """List who holds which tasks and paths, on every node."""
    with run.client() as client:
        present = client.who_is_here(room_id=room)
    warnings = report(present.warnings)
    held = sorted((it for agent in present.agents for it in agent.claims), key=lambda it: it.expires_at)
    run.end_if_json({"claims": [it.model_dump(mode="json") for it in held], "warnings": warnings})
    if not held:
        terminal.note("The nodes that answered have no claims." if warnings else "Nothing is claimed.")
        return
    rows = []
    for it in held:
        task = f"{it.task:.8} ({it.title})" if it.title else it.task
        what = ", ".join(filter(None, [task, *it.paths]))
        claim, holder = it.handle or it.claim_id, it.session or it.holder
        rows.append([claim, holder, it.room_id, local_time(it.expires_at), it.repo or "-", what])
    terminal.say_table(["CLAIM", "HOLDER", "ROOM", "UNTIL", "REPOSITORY", "TASK AND PATHS"], rows)


@command(app)
def release(
    run: Invocation,
    claim: Annotated[str, typer.Argument(metavar="CLAIM", help="Its id, from `council claims`.")],
    force: Annotated[
        bool, typer.Option("--force", help="Even if it is somebody else's, who is then told.")
    ] = False,
    outcome: Annotated[str | None, typer.Option(metavar="TEXT", help="Post this to the room.")] = None,
    author: Author = None,
) -> None:
    """Give up a claim. With --force, an operator can release anyone's."""
    from council_gateway.client.models import ClaimReleased

    with run.client() as client:
        author = author_for(client, author)
        arguments = {"claim_id": claim, "force": force, "outcome": outcome, "author": author}
        ended = ClaimReleased.model_validate(client.call("release_claim", arguments))
    report(ended.warnings)
    run.end_if_json(ended)
    what = f"{ended.handle or ended.claim_id} of {ended.session or ended.holder}"
    said = {
        "held": f"Released claim {what}{', who has been told' if ended.ended == 'forced' else ''}.",
        "expired": f"Claim {what} had already expired.",
        "released": f"Claim {what} was already released.",
    }
    terminal.say(said[ended.was])
