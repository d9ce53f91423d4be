"""From the room to its channel: withdrawals, new messages and edits, none of which holds up the others."""

from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from functools import partial

from council_gateway.adapters.slack import text
from council_gateway.adapters.slack.api import SlackFailure, ignoring
from council_gateway.adapters.slack.channel import Channel
from council_gateway.adapters.slack.posting import Poster, find_unconfirmed_post
from council_node.features.slack import reports, traffic
from council_node.features.slack.table import Link, change_link
from council_node.features.slack.traffic import LEFT, PLACEHOLDER, WITHDRAWN, Due, Part
from council_node.rooms.table import require_room_by_uid


class Outbound:
    def __init__(self, channel: Channel) -> None:
        # Whether Slack may show an earlier state of some message.
        self.changed = True
        # Whether to try the withdrawals that it has refused before.
        self.insist = True
        self._channel = channel
        self._poster = Poster(channel)

    async def flush(self) -> None:
        changed, self.changed = self.changed, False
        insist, self.insist = self.insist, False

        async def edit() -> None:
            if changed or self.changed:
                lineages = await self._channel.read(traffic.edited)
                await _try_each(partial(self._edit, lineage) for lineage in lineages)

        withdrawals = [partial(self._withdraw_all, insist)] if changed or insist else []
        try:
            await _try_each([*withdrawals, self._send_new, edit])
        except BaseException:
            self.changed = self.insist = True
            raise

    async def _send_new(self) -> None:
        await find_unconfirmed_post(self._channel)
        while unsent := await self._channel.read(traffic.next_unsent):
            seq, lineage = unsent
            await self._post_missing(await self._channel.read(traffic.due, lineage))
            await self._channel.write(change_link, sent_seq=seq)

    async def _post_missing(self, due: Due) -> list[tuple[Part, str]]:
        """Return each of the message's parts with the words that it should have."""
        message, parts = due.message, list(due.parts)
        if not message or reports.is_report(message) or (parts and parts[0].user_id):
            return []
        link = await self._channel.link()
        if not link.private and (await self._channel.read(require_room_by_uid)).visibility == "private":
            raise SlackFailure("Sending", "a private room and a public channel: link the room again")
        speaker = message.who if message.verified else f"{message.who} (unverified)"
        if due.question:
            answerable = bool(self._channel.people.listed)
            texts = text.question_posts(speaker, message.content, due.question, answerable=answerable)
        else:
            texts = text.posts(speaker, message.content)
        for number in range(len(parts), len(texts)):
            thread_ts = (parts[0].thread_ts or parts[0].ts) if parts else due.thread_ts
            part = Part("", thread_ts, due.lineage, number, shown=due.version)
            parts.append(await self._poster.post(link, part, texts[number]))
            self.changed |= parts[-1].shown == PLACEHOLDER
        return [(part, texts[part.part] if part.part < len(texts) else text.WITHDRAWN_TEXT) for part in parts]

    async def _edit(self, lineage: str) -> None:
        channel, link = self._channel, await self._channel.link()
        await find_unconfirmed_post(channel)
        due = await channel.read(traffic.due, lineage)
        refused: dict[Part, str] = {}
        # New parts go first: until the old ones are updated, the message still counts as edited.
        for part, words in await self._post_missing(due):
            if part.shown == due.version:
                continue
            try:
                # A question that has closed gains a post, and keeps its words.
                if not (due.message and part.shown == due.message.id):
                    await self._update(link, part, words)
            except SlackFailure as failure:
                if not failure.is_final:
                    raise
                refused[part] = failure.code
                if part.shown != PLACEHOLDER:
                    with suppress(SlackFailure):  # The report says that the old words may remain.
                        await self._update(link, part, text.PLACEHOLDER_TEXT)
            else:
                await channel.write(traffic.record, part._replace(shown=due.version))
        if refused:
            await channel.write(reports.give_up_showing, due, refused)

    async def _withdraw_all(self, insist: bool) -> None:
        channel, link = self._channel, await self._channel.link()
        left: dict[Part, str] = {}

        async def withdraw(part: Part) -> None:
            try:
                await self._withdraw(link, part)
            except SlackFailure as failure:
                if not failure.is_passing:
                    left[part] = failure.code
                if not failure.is_final:
                    raise
            else:
                await channel.write(traffic.record, part._replace(shown=WITHDRAWN))

        parts = await channel.read(traffic.to_withdraw)
        try:
            await _try_each(partial(withdraw, part) for part in parts if insist or part.shown != LEFT)
        finally:
            if left:
                await channel.write(reports.leave, left)

    async def _withdraw(self, link: Link, part: Part) -> None:
        try:
            await self._update(link, part, text.WITHDRAWN_TEXT)
        except SlackFailure as failure:
            if not failure.is_final:
                raise
            with ignoring("message_not_found"):
                await self._channel.api.call("chat.delete", channel=link.channel_id, ts=part.ts)

    async def _update(self, link: Link, part: Part, words: str) -> None:
        await self._channel.api.call(
            "chat.update", channel=link.channel_id, ts=part.ts, text=words, parse="none"
        )


async def _try_each(steps: Iterable[Callable[[], Awaitable[None]]]) -> None:
    """Raise the first failure only when every step has had its turn."""
    failures = []
    for step in steps:
        try:
            await step()
        except SlackFailure as failure:
            failures.append(failure)
    if failures:
        raise failures[0]
