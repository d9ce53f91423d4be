"""From a channel to its room. Only reading the history moves a watermark, since a socket may skip."""

from council_gateway.adapters.slack import text
from council_gateway.adapters.slack.api import PAGE, Json, ignoring, moment
from council_gateway.adapters.slack.channel import Channel
from council_gateway.adapters.slack.posting import find_unconfirmed_post
from council_node.features.slack import arrivals, traffic
from council_node.features.slack.table import Link, change_link

_SPOKEN = (None, "thread_broadcast", "file_share", "me_message")


async def catch_up(channel: Channel, *, every_thread: bool) -> None:
    """History shows a reply only as a change to its parent, so the newest parents are always read again."""
    link = await channel.link()
    history: list[Json] = []
    async for page in channel.api.pages("conversations.history", "messages", channel=link.channel_id):
        history += page
        if not every_thread and len(history) >= PAGE and moment(history[-1]["ts"]) <= moment(link.read_ts):
            break
    fresh = [message for message in history if moment(message["ts"]) > moment(link.read_ts)]
    newest = max((message["ts"] for message in fresh), key=moment, default=None)
    read = await channel.read(traffic.threads_read)
    grown = {
        parent["ts"]: latest
        for parent in history
        if moment(latest := parent.get("latest_reply", "0")) > moment(read.get(parent["ts"], "0"))
    }
    for thread_ts in grown:
        with ignoring("thread_not_found"):
            fresh += await channel.api.all(
                "conversations.replies",
                "messages",
                channel=link.channel_id,
                ts=thread_ts,
                oldest=read.get(thread_ts),
            )
    for message in sorted(fresh, key=lambda message: moment(message["ts"])):
        await take_in(channel, link, message)
    for thread_ts, latest in grown.items():
        await channel.write(traffic.mark_thread_read, thread_ts, latest)
    if newest:
        await channel.write(change_link, read_ts=newest)


async def take_in(channel: Channel, link: Link, message: Json) -> None:
    user = message.get("user")
    if not user or message.get("bot_id") or message.get("app_id") or message.get("subtype") not in _SPOKEN:
        return
    ts = message["ts"]
    if user == await channel.api.bot_user() or moment(ts) <= moment(link.linked_ts):
        return
    if await channel.read(traffic.lineage_at, ts) or await channel.people.is_bot(user):
        return
    files = [
        f"(file in Slack: {text.escaped(file.get('name') or 'unnamed')})" for file in message.get("files", [])
    ]
    marked_up = "\n".join(filter(None, [message.get("text"), *files]))
    names = {it: (await channel.people.named(it)).displayName for it in set(text.USER.findall(marked_up))}
    if not (words := text.plain(marked_up, names)).strip():
        return
    human = await channel.people.named(user)
    thread_ts = message.get("thread_ts") if message.get("thread_ts") != ts else None
    if thread_ts and not await channel.read(traffic.lineage_at, thread_ts):
        # It may answer a question whose post is not on record yet.
        await find_unconfirmed_post(channel)
    await channel.write(
        arrivals.take_in, human, words, ts, thread_ts, listed_as=channel.people.listed.get(user)
    )
