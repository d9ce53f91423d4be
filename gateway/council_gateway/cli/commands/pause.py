from typing import Annotated, Any, Literal

import typer

from council_gateway.cli import terminal
from council_gateway.cli.calling import Invocation, command, report
from council_gateway.client.errors import CouncilError

app = typer.Typer()

RoomId = Annotated[str, typer.Argument(metavar="ROOM", help="The room's id. It may be on any node.")]


@command(app)
def pause(run: Invocation, room: RoomId) -> None:
    """Pause a room: its posts wake nobody, and its tasks are not handed out.

    Agents can still read and post. In a debate, this stops the clock.
    """
    changed = _change(run, room, "pause")
    if changed.get("previous") == "paused":
        terminal.say(f"{changed['room_id']} was already paused.")
    else:
        terminal.say(f"Paused {changed['room_id']}.")
    terminal.note("`council resume` lets it go on.")


@command(app)
def resume(run: Invocation, room: RoomId) -> None:
    """Let a room go on after a pause, or after the loop guard stopped it.

    In a debate, this starts the clock again.
    """
    changed = _change(run, room, "resume")
    said = {"active": "{} is active.", "resolved": "Reopened {}, which was resolved."}
    terminal.say(said.get(changed.get("previous", ""), "Resumed {}.").format(changed["room_id"]))
    if "previous" not in changed:
        terminal.note("If its agents have stopped, `council debate --resume` starts them again.")


def _change(run: Invocation, room: str, action: Literal["pause", "resume"]) -> dict[str, Any]:
    with run.client() as client:
        try:
            status = "paused" if action == "pause" else "active"
            changed = client.call("signal_status", {"room_id": room, "status": status})
        except CouncilError as error:
            # The status of a debate's room follows the debate.
            if error.code != "conflict" or client.read_room(room).room.kind != "debate":
                raise
            changed = client.call("control_debate", {"room_id": room, "action": action})
    report(changed.get("warnings", ()))
    run.end_if_json(changed)
    return changed
