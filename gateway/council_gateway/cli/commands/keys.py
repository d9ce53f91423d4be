from datetime import datetime
from typing import Annotated, Any

import typer

from council_gateway.cli import terminal
from council_gateway.cli.calling import Invocation, command

app = typer.Typer()
keys = typer.Typer(no_args_is_help=True, help="Make, list, widen, rotate and revoke keys.")
app.add_typer(keys, name="keys")

Name = Annotated[str, typer.Argument(metavar="NAME", help="From `council keys list`.")]


def _grant(flag: str, metavar: str, help: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=f"{help} Can be repeated.", callback=_none_blank)


def _none_blank(values: list[str] | None) -> list[str] | None:
    """An unset shell variable must not widen a key to every room."""
    if not all(value.strip() for value in values or ()):
        raise typer.BadParameter("It is empty.")
    return values


@command(keys)
def add(
    run: Invocation,
    name: Annotated[str, typer.Argument(metavar="NAME", help="The author that the key posts as.")],
    rooms: Annotated[list[str] | None, _grant("--room", "ID", "Only this room.")] = None,
    projects: Annotated[list[str] | None, _grant("--project", "NAME", "Only this project's rooms.")] = None,
    matters: Annotated[list[str] | None, _grant("--matter", "NAME", "Only this matter.")] = None,
    private_rooms: Annotated[
        bool, typer.Option("--private-rooms", help="All private rooms of this node too.")
    ] = False,
    read_only: Annotated[bool, typer.Option("--read-only", help="It cannot write.")] = False,
    operator: Annotated[bool, typer.Option("--operator", help="It can do everything.")] = False,
    person: Annotated[
        bool, typer.Option("--person", help="For a teammate, who can answer agents' questions.")
    ] = False,
    expires: Annotated[str | None, typer.Option(metavar="TIME", help="Such as 12h or 7d.")] = None,
) -> None:
    """Make a key and print it, this once. It works on every node.

    With no --room, --project or --matter it reaches all public rooms.
    """
    arguments = {
        "name": name,
        "rooms": rooms,
        "projects": projects,
        "matters": matters,
        "private_rooms": private_rooms,
        "read_only": read_only,
        "operator": operator,
        "person": person or None,  # A node of the last release refuses the name.
        "expires": expires,
    }
    _show_issued(run, run.call("add_key", arguments))


@command(keys, "list")
def list_(
    run: Invocation,
    everything: Annotated[bool, typer.Option("--all", help="Revoked and expired ones too.")] = False,
) -> None:
    """List the cluster's keys, and what each may do."""
    result = run.call("list_keys", {"all": everything})
    run.end_if_json(result)
    terminal.say_table(
        ["NAME", "STATE", "MAY", "EXPIRES", "ISSUED BY", "REACHES"],
        [
            [key["name"], key["state"], _powers(key), _time(key["expires_at"]), key["issued_by"], _reach(key)]
            for key in result["keys"]
        ],
    )


@command(keys)
def allow(
    run: Invocation, name: Name, rooms: Annotated[list[str], _grant("--room", "ID", "This room too.")]
) -> None:
    """Let a key reach another room, on every node. Its secret stays the same.

    For a private room, run this at the room's own node.
    """
    result = run.call("allow_key", {"name": name, "rooms": rooms})
    run.end_if_json(result)
    for room in result["unknown_rooms"]:
        terminal.warn(
            f"No room {room!r} was found. The key reaches it once a public room has that id. "
            "A private room is granted at its own node."
        )
    info = result["info"]
    terminal.say(f"{info['name']} may {_powers(info)}: {_reach(info)}.")


@command(keys)
def rotate(run: Invocation, name: Name) -> None:
    """Print a new key with the same name, grants and expiry. The old one stops working."""
    _show_issued(run, run.call("rotate_key", {"name": name}))


@command(keys)
def revoke(run: Invocation, name: Name) -> None:
    """End a key on every node, with its open waits and streams. This cannot be undone."""
    result = run.call("revoke_key", {"name": name})
    run.end_if_json(result)
    terminal.say(f"Revoked the key of {result['name']}.")


@command(app)
def audit(
    run: Invocation,
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, metavar="N", help="How many entries.")] = 50,
) -> None:
    """Show who changed keys or a room's visibility, or destroyed something, on this node. Newest first."""
    with run.client() as client:
        result = client.call("audit_log", {"limit": limit})
        entries = result["entries"]
        while result["next_page"] and len(entries) < limit:
            result = client.call("audit_log", {"limit": limit - len(entries), "page": result["next_page"]})
            entries += result["entries"]
    run.end_if_json(result | {"entries": entries})
    terminal.say_table(
        ["TIME", "WHO", "ACTION", "SUBJECT"],
        [[_time(entry["at"]), entry["actor"], entry["action"], entry["subject"]] for entry in entries],
    )
    if result["next_page"]:
        terminal.note("There are older entries. Raise --limit to see them.")


def _show_issued(run: Invocation, result: dict[str, Any]) -> None:
    for note in result.get("notes", ()):
        terminal.warn(note)
    run.end_if_json(result)
    info = result["info"]
    until = f", until {_time(info['expires_at'])}" if info["expires_at"] else ""
    terminal.note(f"{info['name']} may {_powers(info)}: {_reach(info)}{until}.")
    terminal.note("The key is shown only this once. It goes in `Authorization: Bearer`, or in COUNCIL_KEY.")
    terminal.say(result["key"])


def _powers(key: dict[str, Any]) -> str:
    if key["role"] == "operator":
        return "administer"
    if key["read_only"]:
        return "read"
    return "read, write and answer" if key.get("person") else "read and write"


def _reach(key: dict[str, Any]) -> str:
    parts = [
        *["all public rooms"] * key["all_public_rooms"],
        *["this node's private rooms"] * key["private_rooms"],
        *(f"{kind} {name}" for kind in ("room", "project", "matter") for name in key[f"{kind}s"]),
    ]
    return ", ".join(parts) or "no room here"


def _time(moment: str | None) -> str:
    return f"{datetime.fromisoformat(moment).astimezone():%Y-%m-%d %H:%M:%S}" if moment else "never"
