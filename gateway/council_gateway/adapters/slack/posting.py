"""Making one post in a channel.

Slack cannot be asked to post only once. So a post is marked as in doubt before it is sent, and carries its
message's id: whoever finds the mark looks for the post before sending it again.
"""

from council_gateway.adapters.slack import text
from council_gateway.adapters.slack.api import SlackFailure, ignoring
from council_gateway.adapters.slack.channel import Channel
from council_node.core.transaction import Writing
from council_node.features.slack import traffic
from council_node.features.slack.table import Link, change_link
from council_node.features.slack.traffic import PLACEHOLDER, Part

EVENT_TYPE = "council_message"
# So many errors of Slack's own in a row may be caused by the post.
CRASHES = 3
_NO_THREAD = (
    "thread_not_found",
    "cannot_reply_to_message",
    "restricted_action_thread_locked",
    "restricted_action_non_threadable_channel",
)


class Poster:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._crashes = 0

    async def post(self, link: Link, part: Part, words: str) -> Part:
        """If Slack refuses the words, a placeholder keeps their place, to be edited into them later.

        If it refuses that too, the words are not the cause, and the failure is raised."""
        async with self._channel.posting:
            if self._crashes < CRASHES:
                try:
                    return await self._send(link, part, words)
                except SlackFailure as failure:
                    self._crashes += failure.is_crash
                    if not failure.is_final:
                        raise
            return await self._send(link, part._replace(shown=PLACEHOLDER), text.PLACEHOLDER_TEXT)

    async def _send(self, link: Link, part: Part, words: str) -> Part:
        channel = self._channel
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
            # Where a placeholder is refused, the thread is all that can still be the cause.
            if part.thread_ts and (
                failure.code in _NO_THREAD or (failure.is_final and part.shown == PLACEHOLDER)
            ):
                return await self._send(link, part._replace(thread_ts=None), words)
            raise
        self._crashes = 0
        part = part._replace(ts=answer["ts"])
        await channel.write(_record_sent, [part])
        return part


async def find_unconfirmed_post(channel: Channel) -> None:
    async with channel.posting:
        if (link := await channel.link()).doubt_ts is not None:
            await _search(channel, link)


async def _search(channel: Channel, link: Link) -> None:
    bot = await channel.api.bot_user()
    candidates = []
    with ignoring("thread_not_found"):
        candidates = await channel.api.all(
            "conversations.replies" if link.doubt_thread else "conversations.history",
            "messages",
            channel=link.channel_id,
            ts=link.doubt_thread,
            oldest=link.doubt_ts,
            include_all_metadata=True,
        )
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
