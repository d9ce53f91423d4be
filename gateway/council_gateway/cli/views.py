"""Results, as a person at a terminal reads them."""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING

from council_gateway.cli.terminal import Styled, note, say, say_block, say_table, warn

if TYPE_CHECKING:
    from council_gateway.client.models import ClusterStatus, Hit, Message, NodeStatus, Room

# Only a heading starts at the margin, so no text can pass for another speaker's.
INDENT = "    "
_COLOURS = {"alive": "green", "active": "green", "suspect": "yellow", "paused": "yellow", "dead": "red"}


def show_status(status: ClusterStatus, url: str) -> None:
    say("Node ", Styled(status.node, "bold"), f" serves MCP at {url}/mcp")
    say()
    headings = ["NODE", "STATE", "VERSION", "ROOMS", "MESSAGES", "ROUND TRIP", "MESH ADDRESS"]
    say_table(headings, [_node_row(node) for node in status.nodes])
    for seed in status.seeds:
        if not seed.joined:
            warn(f"Not joined through the seed {seed.seed}: {seed.problem or 'still trying'}")
    if not status.mesh:
        note("This node stands alone. To form a mesh, give each node the same COUNCIL_COOKIE.")


def _node_row(node: NodeStatus) -> list[str | Styled]:
    return [
        node.node,
        _state(node.state),
        node.version,
        f"{node.health.rooms:,}" if node.health else "-",
        f"{node.health.messages:,}" if node.health else "-",
        "-" if node.round_trip_ms is None else f"{node.round_trip_ms:.1f} ms",
        node.address or "-",
    ]


def show_rooms(rooms: list[Room]) -> None:
    rows: list[list[str | Styled]] = [
        [
            Styled(room.id, "cyan"),
            room.node + (" (private)" if room.visibility == "private" else ""),
            _state(room.status),
            f"{room.message_count:,}",
            _time(room.updated_at),
            _first_words(room.topic),
        ]
        for room in rooms
    ]
    say_table(["ROOM", "NODE", "STATUS", "MESSAGES", "UPDATED", "TOPIC"], rows)


def show_room(room: Room) -> None:
    private = ", private" if room.visibility == "private" else ""
    say(Styled(room.id, "bold"), f" on {room.node}, ", _state(room.status), private)
    if room.topic:
        say_block(room.topic, INDENT)


def show_message(message: Message) -> None:
    facts = [
        message.message_type if message.message_type != "message" else "",
        "pinned" if message.pinned else "",
        f"re #{message.reply_to.handle}" if message.reply_to else "",
        f"supersedes #{message.supersedes.handle}" if message.supersedes else "",
        *(f"superseded by #{later.handle}" for later in message.superseded_by),
        *(f"@{name}" for name in message.mentions),
    ]
    _heading(message, ", ".join(filter(None, facts)))
    say_block("(retracted)" if message.retracted else message.content.rstrip("\r\n"), INDENT)


def show_hit(hit: Hit) -> None:
    _heading(hit, f"{hit.message_type} in {hit.room_id} on {hit.node}")
    say_block(hit.text.rstrip("\r\n"), INDENT)


def _heading(message: Message | Hit, facts: str) -> None:
    say(
        Styled(f"#{message.handle}  {_time(message.created_at)}  ", "dim"),
        Styled(message.author, "cyan"),
        f"  {facts}" if facts else "",
    )


def _state(word: str) -> Styled:
    return Styled(word, _COLOURS.get(word, "dim"))


def _time(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M}"


def _first_words(text: str, length: int = 60) -> str:
    line = " ".join(text.split())
    return line if len(line) <= length else f"{line[: length - 3]}..."
