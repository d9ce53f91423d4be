"""`ask_person`: the room's owner stores the question, and the node that was asked does the waiting."""

import asyncio
import math
import time
from contextlib import suppress
from dataclasses import replace
from typing import Annotated

from pydantic import AfterValidator

from council_node.base import clock
from council_node.base.errors import Conflict, HubError, TooLarge, Unauthenticated
from council_node.base.model import ForwardedResult, Result
from council_node.core.arguments import Mention, Name, RoomId, Speaker, Text, WaitSeconds, Write
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.feed import topics
from council_node.core.feed.feed import Feed
from council_node.core.feed.model import NODE_CHANGED, Notice
from council_node.core.keys.model import name_key
from council_node.core.operation import AtMessage, AtRoom, step, tool
from council_node.core.people import ANY_PERSON, people
from council_node.core.queueing import AsAddition, Ticket, Wording
from council_node.core.transaction import Writing
from council_node.core.waits import Waits
from council_node.features.inbox.model import Receipt
from council_node.features.inbox.table import acknowledge
from council_node.features.questions.model import (
    LONGEST_SECONDS,
    MOST_OPEN,
    MOST_OPTIONS,
    QUESTION,
    Question,
    State,
)
from council_node.features.questions.operations.listing import OneQuestion, read_question
from council_node.features.questions.table import insert_question, with_options
from council_node.rooms.messages.append import append
from council_node.rooms.messages.draft import Draft
from council_node.rooms.messages.operations.fetch import OneMessage
from council_node.rooms.messages.table import HANDLE_LENGTH, require_message
from council_node.rooms.table import require_room

# A notice can be lost with a node that is killed.
LOOK_AGAIN_SECONDS = 5
ACKNOWLEDGE_SECONDS = 2
PEOPLE_NAMED = 10


def _options(given: list[str]) -> list[str]:
    if len(options := list(dict.fromkeys(filter(None, given)))) > MOST_OPTIONS:
        raise ValueError(f"has {len(options)} items, and the limit is {MOST_OPTIONS}")
    return options


def _lifetime(seconds: float) -> float:
    if not 0 <= seconds <= LONGEST_SECONDS:
        raise ValueError(f"takes up to {LONGEST_SECONDS:,} seconds, or 0 for never")
    return seconds


class PostQuestion(Write):
    room_id: RoomId
    author: Annotated[Name, Speaker]
    question: Text
    options: Annotated[list[Name], AfterValidator(_options)] = []
    """Up to 10."""
    to: Mention | None = None
    """Default: any person."""
    expires_seconds: Annotated[float, AfterValidator(_lifetime)] = 0


class AskPerson(PostQuestion):
    wait_seconds: WaitSeconds = 0


class QuestionAsked(ForwardedResult):
    # It is also the id of the question's message.
    question_id: str
    handle: str
    room_id: str
    state: State = "open"
    # None: any person.
    to: str | None = None
    # These are null until it is answered.
    answer: str | None = None
    answered_by: str | None = None
    # Set if `to` named nobody who is known as a person: some who are. The question then went to any person.
    people: list[str] | None = None
    # Whether it waits in the asked node's outbox, since the room's owner is away. Its id is final.
    queued: bool = False


class SeenAnswer(OneMessage):
    author: Annotated[Name, Speaker]


async def _queued(ctx: Context, args: PostQuestion, ticket: Ticket) -> QuestionAsked:
    return QuestionAsked(
        question_id=ticket.message_id,
        handle=ticket.message_id[:HANDLE_LENGTH],
        room_id=ticket.room_id,
        to=None if name_key(args.to or "") in ANY_PERSON else args.to,
        owner_node=ticket.owner,
        queued=True,
    )


def _wording(args: PostQuestion, ticket: Ticket) -> Wording:
    return Wording(QUESTION, with_options(args.question, args.options))


@step(AtRoom(), queueing=AsAddition(_queued, _wording))
def post_question(tx: Writing, args: PostQuestion) -> QuestionAsked:
    room = require_room(tx, args.room_id)
    if room.kind != "room":
        raise Conflict(f"Room {room.id!r} is a {room.kind}, and takes no questions. Ask in a plain room.")
    if (
        tx.value("SELECT count(*) FROM questions WHERE room_uid = ? AND state = 'open'", (room.uid,))
        >= MOST_OPEN
    ):
        raise TooLarge(
            f"Room {room.id!r} has {MOST_OPEN} open questions, which is the limit. Wait for answers, or withdraw some."
        )
    to, others = None, None
    if args.to and name_key(args.to) not in ANY_PERSON:
        known = people(tx)
        if not (to := known.get(name_key(args.to))):
            others = [] if tx.caller.is_limited else sorted(known.values())[:PEOPLE_NAMED]
    posted = append(tx, room, Draft(args.author, with_options(args.question, args.options), QUESTION))
    expires_at = tx.now + round(args.expires_seconds * clock.SECOND) if args.expires_seconds else None
    insert_question(tx, room.uid, posted.id, addressee=to, options=len(args.options), expires_at=expires_at)
    return QuestionAsked(question_id=posted.id, handle=posted.handle, room_id=room.id, to=to, people=others)


@step(AtMessage(), idempotent=True)
def acknowledge_answer(tx: Writing, args: SeenAnswer) -> Result:
    message = require_message(tx, args.message_id)
    room = require_room(tx, message.room_id)
    receipt = Receipt(room_uid=room.uid, epoch=room.numbering, addressed=[message.seq])
    acknowledge(tx, name_key(args.author), [receipt])
    return Result()


@tool(
    Access.WRITE,
    "daily",
    "team",
    examples=[
        {
            "room_id": "api-auth-redesign",
            "author": "claude",
            "question": "May I drop the sessions table?",
            "options": ["Drop it", "Keep it for a week"],
            "expires_seconds": 86_400,
        }
    ],
)
async def ask_person(ctx: Context, args: AskPerson, feed: Feed, waits: Waits) -> QuestionAsked:
    """Ask for a decision that only a person can give. Wait, or go on: the answer comes to your inbox."""
    deadline = asyncio.get_running_loop().time() + args.wait_seconds
    asked = await ctx.call(post_question, PostQuestion(**args.model_dump(exclude={"wait_seconds"})))
    question = None
    if args.wait_seconds:
        try:
            async with waits.until(ctx.caller, deadline):
                question = await _until_closed(ctx, feed, asked.question_id)
        except Unauthenticated:
            raise
        except _Purged:
            return asked.model_copy(update={"state": "withdrawn"})
        except HubError:  # The question is stored, so an error would only have it asked again.
            ctx.warn(f"node {ctx.identity.name} is stopping, so the wait ended early.")
    elif args.request_id and not asked.queued:  # A repeated request should say how things are now.
        question = await _look(ctx, asked.question_id)
    if not question:
        return asked
    await _spare_the_inbox(ctx, question)
    now = question.model_dump(include={"state", "answer", "answered_by"})
    return asked.model_copy(update=now | {"queued": False})


class _Purged(Exception):
    """The question's message is gone, and its row with it."""


async def _until_closed(ctx: Context, feed: Feed, question_id: str) -> Question:
    """It outlasts the absence of the room's owner."""

    def concerns(notice: Notice) -> bool:
        return notice.subject == question_id or notice.kind == NODE_CHANGED

    with feed.subscribe(ctx.caller, concerns, topics=[topics.subject(question_id)]) as news:
        while not (question := await _look(ctx, question_id)) or question.state == "open":
            with suppress(TimeoutError):
                async with asyncio.timeout(LOOK_AGAIN_SECONDS):
                    if any(entry.notice.kind == "message.purged" for entry in await news.take()):
                        raise _Purged
        return question


async def _look(ctx: Context, question_id: str) -> Question | None:
    reading = replace(ctx, deadline=math.inf, request_id=None, warnings=[])
    found = await reading.attempt(read_question, OneQuestion(question_id=question_id))
    return None if isinstance(found, HubError) else found.questions[0]


async def _spare_the_inbox(ctx: Context, question: Question) -> None:
    """The caller is about to be given the answer. If this fails, it merely gets it twice."""
    if question.answer_id and not (ctx.caller.hangup and ctx.caller.hangup.is_set):
        briefly = replace(ctx, deadline=time.monotonic() + ACKNOWLEDGE_SECONDS, warnings=[])
        await briefly.attempt(
            acknowledge_answer, SeenAnswer(message_id=question.answer_id, author=question.author)
        )
