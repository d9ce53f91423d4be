from council_node.session import Reading
from council_node.slack.port import SlackChannel, SlackHuman


def channel_of(tx: Reading, room_uid: str) -> SlackChannel | None:
    row = tx.row(
        "SELECT name, channel_id FROM slack_channels WHERE room_uid = ? AND state != 'unlinked'", (room_uid,)
    )
    return SlackChannel(name=row["name"], id=row["channel_id"]) if row else None


def human_authors(tx: Reading, room_uid: str) -> dict[str, SlackHuman]:
    """The people who have posted from Slack, by the `author` of their messages."""
    rows = tx.rows("SELECT author, user_id, display_name FROM slack_authors WHERE room_uid = ?", (room_uid,))
    return {author: SlackHuman(slackUserId=user_id, displayName=name) for author, user_id, name in rows}
