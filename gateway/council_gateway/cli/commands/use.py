"""Reading and writing rooms."""

import json
import shlex
from typing import Annotated, Any, cast

import typer

from council_gateway.cli import terminal, views
from council_gateway.cli.calling import (
    Author,
    ClusterWide,
    DataDir,
    Invocation,
    Url,
    all_rooms,
    author_for,
    command,
    report,
    text_or_stdin,
)
from council_gateway.client.errors import CouncilError
from council_gateway.render.reach import absence

app = typer.Typer()

RoomId = Annotated[str, typer.Argument(metavar="ROOM", help="The room's id. It may be on any node.")]

Project = Annotated[str | None, typer.Option(metavar="NAME", help="Only in this project.")]
OfType = Annotated[str | None, typer.Option("--type", metavar="TYPE", help="Only this type of message.")]


@command(app)
def rooms(
    run: Invocation,
    project: Project = None,
    tag: Annotated[str | None, typer.Option("--tag", metavar="TAG", help="Only with this tag.")] = None,
    status: Annotated[
        str | None, typer.Option(metavar="WORD", help="Only active, paused or resolved.")
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="At most this many.")] = None,
    cluster_wide: ClusterWide = None,
) -> None:
    """List rooms, most recently active first."""
    with run.client() as client:
        listing = all_rooms(client, limit, project=project, tag=tag, status=status, cluster_wide=cluster_wide)
    report(listing.warnings)
    run.end_if_json(listing)
    if listing.rooms:
        views.show_rooms(listing.rooms)
    else:
        terminal.note(absence("No rooms.", listing.warnings))
    _note_reach(listing.only_node)


def _note_reach(only_node: str | None) -> None:
    if only_node:
        terminal.note(f"This covers only node {only_node}. Add --cluster-wide to ask every node.")


@command(app)
def read(
    run: Invocation,
    room: RoomId,
    last: Annotated[
        int | None, typer.Option("--last", "-n", min=1, metavar="N", help="Only the last N.")
    ] = None,
    after: Annotated[str | None, typer.Option(metavar="ID", help="Only what follows this message.")] = None,
) -> None:
    """Print a room's conversation, its pin first."""
    if last and after:
        raise typer.BadParameter("Give --last or --after, not both.")
    messages, warnings, about = [], [], None
    with run.client() as client:
        for page in client.pages(client.read_transcript, room_id=room, last_n=last, after_id=after):
            (transcript,) = page.transcripts
            warnings += page.warnings
            if about is None:
                about = transcript.room
                if not run.as_json:
                    views.show_room(about)
            # After a given message, the pin is in its own place if it is new at all.
            pin = [transcript.pinned] if transcript.pinned and not after else []
            for message in pin + transcript.messages:
                if run.as_json:
                    messages.append(message)
                else:
                    terminal.say()
                    views.show_message(message)
    if not run.as_json:
        views.show_pending(transcript.pending, transcript.pending_count)
    warnings = report(warnings)
    if run.as_json and about:
        pending = {"pending": transcript.pending, "pending_count": transcript.pending_count}
        terminal.say_json(
            {
                "room": about,
                "messages": messages,
                **(pending if transcript.pending else {}),
                "warnings": warnings,
            }
        )


@command(app)
def post(
    run: Invocation,
    room: RoomId,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="The message, or - to read it from stdin.")],
    author: Author = None,
    message_type: Annotated[
        str | None, typer.Option("--type", metavar="TYPE", help="Such as thought, review or decision.")
    ] = None,
    reply_to: Annotated[str | None, typer.Option(metavar="ID", help="The message that this answers.")] = None,
    mention: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="An agent to notify. May be repeated.")
    ] = None,
    pin: Annotated[bool, typer.Option("--pin", help="Make it the room's pin.")] = False,
    create: Annotated[bool, typer.Option("--create", help="Create the room if no node has it.")] = False,
    request_id: Annotated[
        str | None, typer.Option(metavar="ID", help="Makes the command safe to repeat: it posts once.")
    ] = None,
) -> None:
    """Add a message to a room."""
    from council_gateway.client.models import Posted

    with run.client() as client:
        author = author_for(client, author)
        message = text_or_stdin(text)
        if not message.strip():
            raise terminal.Failed("The message is empty, so nothing was posted.")
        if create:
            client.get_or_create_room(room, last_n=1)
        arguments = {
            "room_id": room,
            "message": message,
            "author": author,
            "message_type": message_type,
            "reply_to": reply_to,
            "mentions": mention,
            "pin": pin,
            "request_id": request_id,
            "by_person": True,
        }
        posted = Posted.model_validate(client.call("post_to_room", arguments))
    report(posted.warnings)
    run.end_if_json(posted)
    if posted.queued:
        terminal.say(f"Queued #{posted.handle} for {posted.room_id}, until {posted.owner_node} is back.")
    else:
        owner = f" on {posted.owner_node}" if posted.owner_node else ""
        terminal.say(f"Posted #{posted.handle} to {posted.room_id}{owner}.")
    if posted.paused:
        terminal.note(
            f"The room is paused, so no agent was woken. Resume it with: council resume {shlex.quote(room)}"
        )


@command(app)
def search(
    run: Invocation,
    query: Annotated[list[str], typer.Argument(metavar="QUERY", help="Plain words.")],
    room: Annotated[str | None, typer.Option("--room", metavar="ROOM", help="Only in this room.")] = None,
    project: Project = None,
    author: Annotated[str | None, typer.Option(metavar="NAME", help="Only by this author.")] = None,
    message_type: OfType = None,
    since: Annotated[str | None, typer.Option(metavar="TIME", help="From this date or time (UTC).")] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="Up to this date or time (UTC).")] = None,
    limit: Annotated[int | None, typer.Option(min=1, max=100, metavar="N", help="Default 20.")] = None,
    full: Annotated[bool, typer.Option("--full", help="Print whole messages, not excerpts.")] = False,
    cluster_wide: ClusterWide = None,
) -> None:
    """Find messages, best match first."""
    with run.client() as client:
        found = client.search_messages(
            query=" ".join(query),
            room_id=room,
            project=project,
            author=author,
            message_type=cast(Any, message_type),  # The node says so if it is none of the types.
            since=since,
            until=until,
            limit=limit,
            full_content=full,
            cluster_wide=cluster_wide,
        )
    report(found.warnings)
    for remark in [*found.notes, *(failure.message for failure in found.failures)]:
        terminal.note(terminal.reworded(remark))
    run.end_if_json(found)
    for place, hit in enumerate(found.hits):
        if place:
            terminal.say()
        views.show_hit(hit)
    if not found.hits:
        terminal.note(absence("No messages match.", found.warnings, found.failures))
    _note_reach(found.only_node)


@app.command()
def call(
    tool: Annotated[str, typer.Argument(metavar="TOOL", help="The tool's name.")],
    arguments: Annotated[
        str, typer.Argument(metavar="JSON", help="Its arguments as an object, or - to read them from stdin.")
    ] = "{}",
    as_json: Annotated[bool, typer.Option("--json", hidden=True)] = True,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Call any tool, and print its result as JSON."""
    try:
        given = json.loads(text_or_stdin(arguments))
    except (ValueError, RecursionError) as error:
        raise typer.BadParameter(f"The arguments are not JSON: {error}.") from None
    if not isinstance(given, dict):
        raise typer.BadParameter("""The arguments are a JSON object, such as '{"room_id": "design"}'.""")
    try:
        terminal.say_json(Invocation(as_json, url, data_dir).call(tool, given))
    except CouncilError as error:
        # Whoever calls a tool by name is helped by the names of tools and parameters.
        terminal.error(error.message, verbatim=True)
        raise typer.Exit(1) from None
