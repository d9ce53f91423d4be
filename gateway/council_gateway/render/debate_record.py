"""A debate as one Markdown document: the question, the verdict, and each round with every text whole."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from markdown_it import MarkdownIt

from council_gateway.render.debate_rounds import RoundView, arrange
from council_gateway.render.text import count, fenced, inline, name, quoted
from council_node.core.batches import PAGE_ITEMS
from council_node.features.debates.model import DebateStatus, Statement
from council_node.features.debates.operations.status import debate_status
from council_node.features.debates.ranking import in_words
from council_node.rooms.messages.model import byline
from council_node.rooms.messages.operations.scroll import RoomEntry, scroll_room

MOST_PAGES = 200
_MARKDOWN = MarkdownIt()


async def debate_record(call: Callable[..., Awaitable[Any]], room_id: str) -> str:
    """`call` takes a tool and its arguments, and gives its result."""
    # The status first: every statement in it is then among the messages.
    debate: DebateStatus = await call(debate_status, room_id=room_id)
    entries: list[RoomEntry] = []
    for _ in range(MOST_PAGES):
        after = entries[-1].place if entries else 0
        scroll = await call(scroll_room, room_id=room_id, after=after, limit=PAGE_ITEMS)
        entries += scroll.entries
        if not scroll.later:
            break
    notes = [f"**Cluster Warning:** {_inline(warning)}" for warning in debate.warnings]
    if scroll.later:
        notes.append("**This record is incomplete.** The room is too long: the rest is in its thread.")
    return await asyncio.to_thread("\n\n".join, _Record(debate, entries).paragraphs(notes)) + "\n"


class _Record:
    def __init__(self, debate: DebateStatus, entries: list[RoomEntry]) -> None:
        self._debate, self._entries = debate, entries
        self._texts = {entry.message.id: entry.message.content for entry in entries}
        self._seats = {
            it.name: _name(it.name) + (f" ({it.stance})" if it.stance else "") for it in debate.participants
        }

    def paragraphs(self, notes: list[str]) -> Iterator[str]:
        debate = self._debate
        yield f"# Debate {_name(debate.room_id)}"
        yield from notes
        yield f"Participants: {', '.join(self._seats.values())}. Chair: {_name(debate.chair)}."
        yield from ("## Question", _quotation(debate.question))
        if debate.rules:
            yield from ("## Rules", _quotation(debate.rules))
        yield from self._verdict()
        views, afterwards = arrange(debate, self._entries)
        for view in views:
            yield from self._round(view)
        if afterwards:
            yield "## Afterwards"
            yield from map(self._said, afterwards)

    def _verdict(self) -> Iterator[str]:
        debate = self._debate
        yield "## Verdict"
        if debate.outcome is None:
            yield f"None yet. Round {debate.round} of at most {debate.max_rounds}: {debate.state}."
            return
        yield f"Ended after {count(debate.round, 'round')}. {debate.outcome_text}"
        if debate.final:
            if asked := [held.follow_up for held in debate.rounds if held.follow_up]:
                yield from ("On the latest follow-up:", self._text(asked[-1]))
            yield from (f"### Final synthesis by {_name(debate.chair)}", self._text(debate.final))

    def _round(self, view: RoundView) -> Iterator[str]:
        held, final = view.round, self._debate.final
        if held.follow_up:
            yield from (f"## Follow-up from {_name(held.follow_up.author)}", self._text(held.follow_up))
        yield f"## Round {held.number}"
        yield from map(self._said, view.thread)
        if held.answered and not held.answers:
            yield f"Answered, and still sealed: {', '.join(map(_name, held.answered))}."
        if held.absent:
            yield f"Absent: {', '.join(map(_name, held.absent))}."
        for seat in held.failed:
            yield from (f"Failed as {seat.role}: {_name(seat.name)}.", _quotation(seat.reason))
        if held.ranking:
            yield f"Ranking by mean place, best first: {_inline(in_words(held.ranking))}."
        if held.synthesis and final and held.synthesis.message_id == final.message_id:
            yield "This round led to the final synthesis, under Verdict."
        elif held.synthesis:
            yield f"### Synthesis by {_name(held.synthesis.author)} (verdict: {held.synthesis.verdict})"
            yield self._text(held.synthesis)

    def _said(self, said: Statement | RoomEntry) -> str:
        if isinstance(said, RoomEntry):
            author = byline(said.message.author, said.message.edited_by)
            return f"### Comment by {_name(author)}\n\n{_quotation(said.message.content)}"
        return f"### Answer by {self._seats[said.author]}\n\n{self._text(said)}"

    def _text(self, said: Statement) -> str:
        if said.retracted:
            return "_(retracted)_"
        edited = f"\n\n_(edited by {_name(said.edited_by)})_" if said.edited_by else ""
        if said.clipped and said.message_id not in self._texts:
            return f"{_quotation(said.content)}\n\n_(only its beginning)_{edited}"
        return _quotation(self._texts[said.message_id] if said.clipped else said.content) + edited


def _quotation(text: str) -> str:
    """A viewer would run HTML and fetch images even in a quotation, so a text with either is shown as code."""
    tokens = (it for block in _MARKDOWN.parse(quoted(text)) for it in (block, *(block.children or ())))
    is_active = any(token.type in ("html_block", "html_inline", "image") for token in tokens)
    return quoted(fenced(text) if is_active else text)


def _name(text: str) -> str:
    return _inline(name(text))


def _inline(text: str) -> str:
    return inline(text).replace("<", "&lt;").replace("[", "&#91;")
