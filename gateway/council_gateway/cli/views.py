"""Results, as a person at a terminal reads them."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from rich.filesize import decimal

from council_gateway.cli.terminal import Styled, note, say, say_block, say_table, warn
from council_gateway.render.text import ago, name

if TYPE_CHECKING:
    from council_gateway.client.models import (
        ClusterStatus,
        Health,
        Hit,
        Message,
        NodeStatus,
        PendingPost,
        Room,
    )

# Only a heading starts at the margin, so no text can pass for another speaker's.
INDENT = "    "
_COLOURS = {"alive": "green", "active": "green", "suspect": "yellow", "paused": "yellow", "dead": "red"}


def show_status(status: ClusterStatus, url: str) -> None:
    say("Node ", Styled(status.node, "bold"), f" serves MCP at {url}/mcp")
    if status.home_node:
        say(f"Its new public rooms live on {status.home_node}.")
    say()
    headings = ["NODE", "STATE", "ADDRESS", "PATH", "VERSION", "ROUND TRIP", "LAST CONTACT", "ID"]
    say_table(headings, [_node_row(node) for node in status.nodes])
    say()
    headings = ["NODE", "ROOMS", "MESSAGES", "DATABASE", "DISK FREE", "WRITE TIME"]
    # What a node said before it went is no account of its health now.
    present = [node for node in status.nodes if node.state == "alive"]
    say_table(headings, [_health_row(node.node, node.health) for node in present if node.health])
    if len(status.nodes) > 1:
        say()
        headings = ["NODE", "MIRROR LAG", "ROOMS WITH NO COPY", "OUTBOX"]
        say_table(
            headings, [_replication_row(it.node, it.health, it.no_live_mirror) for it in present if it.health]
        )
    say()
    say(f"Last backup of this node: {age_or_time(status.last_backup) if status.last_backup else 'none'}")
    for seed in status.seeds:
        if not seed.joined:
            warn(f"Not joined through the seed {seed.seed}: {seed.problem or 'still trying'}")
    if not status.mesh:
        note("This node stands alone. To link it to others, run `council invite` or `council join TOKEN`.")
    if any(node.state in ("dead", "left") for node in status.nodes):
        note(
            "If a node is gone for good, `council adopt NODE` keeps its rooms and `council forget NODE` drops it."
        )


def _node_row(node: NodeStatus) -> list[str | Styled]:
    return [
        node.node,
        _state(node.state),
        node.address or "-",
        f"via {node.relay}" if node.relay else node.path or "-",
        node.version,
        "-" if node.round_trip_ms is None else f"{node.round_trip_ms:.1f} ms",
        age_or_time(node.last_contact) if node.last_contact else "-",
        Styled(node.id, "dim"),
    ]


def _health_row(name: str, health: Health) -> list[str | Styled]:
    return [
        name,
        f"{health.rooms:,}",
        f"{health.messages:,}",
        decimal(health.database_bytes),
        decimal(health.disk_free_bytes),
        f"{health.write_latency_ms:.1f} ms",
    ]


def _replication_row(name: str, health: Health, alone: bool) -> list[str | Styled]:
    return [
        name,
        Styled("no live mirror", "yellow") if alone else f"{health.mirror_lag_ms:.0f} ms",
        f"{health.rooms_without_copy:,}" + (", and new posts" if alone else ""),
        f"{health.outbox_depth:,}",
    ]


def age_or_time(moment: datetime) -> str:
    is_recent = datetime.now(UTC) - moment < timedelta(hours=1)
    return ago(moment, to_the_second=True) if is_recent else local_time(moment)


def show_rooms(rooms: list[Room]) -> None:
    rows: list[list[str | Styled]] = [
        [
            Styled(room.id, "cyan"),
            room.node + (" (private)" if room.visibility == "private" else ""),
            _state(room.status),
            f"{room.message_count:,}",
            local_time(room.updated_at),
            first_words(room.topic),
        ]
        for room in rooms
    ]
    say_table(["ROOM", "NODE", "STATUS", "MESSAGES", "UPDATED", "TOPIC"], rows)


def show_room(room: Room) -> None:
    private = ", private" if room.visibility == "private" else ""
    say(Styled(room.id, "bold"), f" on {room.node}, ", _state(room.status), private)
    if room.topic:
        say_block(room.topic, INDENT)


def show_message(message: Message, *, with_room: bool = False) -> None:
    facts = [
        f"in {message.room_id} on {message.node}" if with_room else "",
        "edited" if message.revises and not message.edited_by else "",
        message.message_type if message.message_type != "message" else "",
        "pinned" if message.pinned else "",
        f"re #{message.reply_to.handle}" if message.reply_to else "",
        f"supersedes #{message.supersedes.handle}" if message.supersedes else "",
        *(f"superseded by #{later.handle}" for later in message.superseded_by),
        *(f"@{name}" for name in message.mentions),
    ]
    _heading(message, ", ".join(filter(None, facts)))
    say_block("(retracted)" if message.retracted else message.content.rstrip("\r\n"), INDENT)


def show_pending(posts: list[PendingPost], count: int) -> None:
    for post in posts:
        say()
        _heading(post, "pending" if post.message_type == "message" else f"{post.message_type}, pending")
        say_block(post.text.rstrip("\r\n") + ("..." if post.clipped else ""), INDENT)
    if count > len(posts):
        note(f"These are the newest {len(posts)} of {count} pending posts.")


def show_hit(hit: Hit) -> None:
    _heading(hit, f"{hit.message_type} in {hit.room_id} on {hit.node}")
    say_block(hit.text.rstrip("\r\n"), INDENT)


def _heading(message: Message | Hit | PendingPost, facts: str) -> None:
    say(
        Styled(f"#{message.handle}  {local_time(message.created_at)}  ", "dim"),
        Styled(name(message.session or message.author), "cyan"),
        f", edited by {name(message.edited_by)}" if message.edited_by else "",
        f"  {facts}" if facts else "",
    )


def _state(word: str) -> Styled:
    return Styled(word, _COLOURS.get(word, "dim"))


def local_time(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M}"


def first_words(text: str, length: int = 60) -> str:
    line = " ".join(text.split())
    return line if len(line) <= length else f"{line[: length - 3]}..."
