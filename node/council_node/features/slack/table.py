"""A room's link to its channel."""

from typing import Any, Literal, NamedTuple

from council_node.core.transaction import Reading, Where, Writing
from council_node.features.slack.port import SlackChannel, SlackHuman
from council_node.rooms.table import RoomRow

LINK_CHANGED = "room.slack_changed"


def channel_of(tx: Reading, room_uid: str) -> SlackChannel | None:
    row = tx.row(
        "SELECT name, channel_id FROM slack_channels WHERE room_uid = ? AND state != 'unlinked'", (room_uid,)
    )
    return SlackChannel(name=row["name"], id=row["channel_id"]) if row else None


def human_authors(tx: Reading, room_uid: str) -> dict[str, SlackHuman]:
    """The people who have posted from Slack, by the `author` of their messages."""
    rows = tx.rows("SELECT author, user_id, display_name FROM slack_authors WHERE room_uid = ?", (room_uid,))
    return {author: SlackHuman(slackUserId=user_id, displayName=name) for author, user_id, name in rows}


class Link(NamedTuple):
    """A row of `slack_channels`, whose migration explains the columns."""

    name: str
    channel_id: str | None
    state: Literal["open", "closing", "archived", "unlinked"]
    private: bool
    sent_seq: int
    read_ts: str
    linked_ts: str
    doubt_ts: str | None
    doubt_thread: str | None
    members: str


def link_of(tx: Reading, room_uid: str) -> Link | None:
    row = tx.row(f"SELECT {', '.join(Link._fields)} FROM slack_channels WHERE room_uid = ?", (room_uid,))
    return Link(*row) if row else None


def bridged_rooms(tx: Reading) -> list[str]:
    return tx.column("SELECT room_uid FROM slack_channels WHERE state IN ('open', 'closing')")


def linked_rooms(tx: Reading) -> list[str]:
    """Also those that are no longer bridged."""
    return tx.column("SELECT room_uid FROM slack_channels")


def change_link(tx: Writing, room_uid: str, **columns: Any) -> None:
    tx.update("slack_channels", Where.of("room_uid = ?", room_uid), **columns)
    if "state" in columns:
        tx.emit(LINK_CHANGED, room_uid)


def open_link(tx: Writing, room: RoomRow, name: str, *, from_start: bool) -> None:
    """A room that was unlinked gets its channel back, but nothing that either side said meanwhile."""
    last_seq = tx.value("SELECT last_seq FROM rooms WHERE uid = ?", (room.uid,))
    link = link_of(tx, room.uid)
    private = room.visibility == "private"
    if link and private and not link.private:
        for table in ("slack_channels", "slack_messages", "slack_threads"):
            tx.execute(f"DELETE FROM {table} WHERE room_uid = ?", (room.uid,))
        link = None
    if link is None and last_seq is not None:
        tx.execute(
            "INSERT INTO slack_channels (room_uid, name, state, private, sent_seq) VALUES (?, ?, 'open', ?, ?)",
            (room.uid, name, private, 0 if from_start else last_seq),
        )
        tx.emit(LINK_CHANGED, room.uid)
    elif link and link.state == "unlinked":
        now = f"{tx.now // 10**6}.{tx.now % 10**6:06}"
        change_link(tx, room.uid, state="open", sent_seq=last_seq, linked_ts=now)
