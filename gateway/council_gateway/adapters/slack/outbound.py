"""From the room to its channel.

Slack cannot be asked to post only once. So a post is marked as in doubt before it is sent, and carries its
message's id: whoever finds the mark looks for the post before sending it again.
"""

from council_gateway.adapters.slack import text
from council_gateway.adapters.slack.api import SlackFailure
from council_gateway.adapters.slack.channel import Channel
from council_node.core.transaction import Writing
from council_node.features.slack import traffic
from council_node.features.slack.table import Link, change_link
from council_node.features.slack.traffic import WITHDRAWN, Part
from council_node.rooms.table import require_room_by_uid

EVENT_TYPE = "council_message"
_NO_THREAD = ("thread_not_found", "cannot_reply_to_message", "restricted_action_thread_locked")
_NO_UPDATE = ("message_not_found", "cant_update_message", "edit_window_closed")


async def send_new(channel: Channel) -> None:
    await _find_unconfirmed_post(channel, await channel.link())
    while unsent := await channel.read(traffic.next_unsent):
        seq, lineage = unsent
        await _show(channel, lineage)
        await channel.write(change_link, sent_seq=seq)


async def send_changes(channel: Channel) -> None:
    for lineage in await channel.read(traffic.outdated):
        await _show(channel, lineage)


async def _show(channel: Channel, lineage: str) -> None:
    """Make Slack show a message as it now stands. Harmless to repeat."""
    due = await channel.read(traffic.due, lineage)
    link = await channel.link()
    if due.parts and due.parts[0].user_id:
        return
    message = due.message
    if message and not link.private and (await channel.read(require_room_by_uid)).visibility == "private":
        raise SlackFailure("Sending", "a private room and a public channel: link the room again")
    shown = message.id if message else WITHDRAWN
    texts = []
    if message:
        speaker = message.who if message.verified else f"{message.who} (unverified)"
        texts = text.posts(speaker, message.content)
    # New parts go first: until the old ones are updated, the message still counts as outdated.
    first = due.parts[0] if due.parts else None
    for number in range(len(due.parts), len(texts)):
        thread_ts = (first.thread_ts or first.ts) if first else due.thread_ts
        posted = await _post(channel, link, Part("", thread_ts, lineage, number, shown=shown), texts[number])
        first = first or posted
    for part in due.parts:
        if part.shown != shown:
            words = texts[part.part] if part.part < len(texts) else text.WITHDRAWN_TEXT
            try:
                await channel.api.call(
                    "chat.update", channel=link.channel_id, ts=part.ts, text=words, parse="none"
                )
            except SlackFailure as failure:
                if failure.code not in _NO_UPDATE:
                    raise
            await channel.write(traffic.record, part._replace(shown=shown))


async def _post(channel: Channel, link: Link, part: Part, words: str) -> Part:
    after = await channel.read(traffic.newest_ts)
    await channel.write(change_link, doubt_ts=after, doubt_thread=part.thread_ts)
    payload = {"lineage": part.lineage, "part": part.part, "shown": part.shown}
    try:
        answer = await channel.api.call(
            "chat.postMessage",
            channel=link.channel_id,
            text=words,
            thread_ts=part.thread_ts,
            metadata={"event_type": EVENT_TYPE, "event_payload": payload},
            unfurl_links=False,
            unfurl_media=False,
        )
    except SlackFailure as failure:
        if part.thread_ts and failure.code in _NO_THREAD:
            return await _post(channel, link, part._replace(thread_ts=None), words)
        raise
    part = part._replace(ts=answer["ts"])
    await channel.write(_record_sent, [part])
    return part


async def _find_unconfirmed_post(channel: Channel, link: Link) -> None:
    if link.doubt_ts is None:
        return
    bot = await channel.api.bot_user()
    try:
        candidates = await channel.api.all(
            "conversations.replies" if link.doubt_thread else "conversations.history",
            "messages",
            channel=link.channel_id,
            ts=link.doubt_thread,
            oldest=link.doubt_ts,
            include_all_metadata=True,
        )
    except SlackFailure as failure:
        if failure.code != "thread_not_found":
            raise
        candidates = []
    found = []
    for message in candidates:
        metadata = message.get("metadata", {})
        ours = message.get("user") == bot and metadata.get("event_type") == EVENT_TYPE
        if ours and not await channel.read(traffic.lineage_at, message["ts"]):
            sent = metadata["event_payload"]
            found.append(
                Part(
                    message["ts"], link.doubt_thread, sent["lineage"], int(sent["part"]), shown=sent["shown"]
                )
            )
    await channel.write(_record_sent, found)


def _record_sent(tx: Writing, room_uid: str, parts: list[Part]) -> None:
    for part in parts:
        traffic.record(tx, room_uid, part)
    change_link(tx, room_uid, doubt_ts=None, doubt_thread=None)
