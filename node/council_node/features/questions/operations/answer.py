from collections.abc import Sequence
from typing import Annotated

from council_node.base.errors import Forbidden, HubError, MessageNotFound, is_silence
from council_node.base.model import ForwardedResult
from council_node.core.arguments import Inherited, MessageId, Name, Speaker, Text, Write
from council_node.core.caller import Access, Caller
from council_node.core.context import Context
from council_node.core.operation import AtMessage, step, tool
from council_node.core.queueing import AsAddition, Ticket, Wording
from council_node.core.transaction import Writing
from council_node.features.questions import answering
from council_node.features.questions.model import Question
from council_node.features.questions.operations.listing import OneQuestion, read_question
from council_node.features.questions.table import require_question
from council_node.rooms.messages.draft import Draft
from council_node.rooms.messages.table import HANDLE_LENGTH


class AnswerQuestion(Write):
    question_id: MessageId
    answer: Text
    """An option, its number, or any other words."""
    author: Annotated[Name | None, Speaker, Inherited] = None


class QuestionAnswered(ForwardedResult):
    question_id: str
    handle: str
    room_id: str
    answered_by: str
    # The agent or session that asked, and is now woken.
    asked_by: str
    # Of the message that holds the answer.
    message_id: str
    # Whether it waits in the asked node's outbox. It counts, and wakes the asker, only once the owner accepts it.
    queued: bool = False


def _person(caller: Caller) -> str:
    return caller.require_person(
        "answer a question",
        "They do so on the dashboard, with `council answer`, or over REST with a key made with `--person`.",
    )


def _require_addressee(question: Question, caller: Caller) -> None:
    if not question.is_for(caller):
        raise Forbidden(
            f"Question #{question.handle} is for {question.to!r}. They or an operator can answer it."
        )


async def _queued(ctx: Context, args: AnswerQuestion, ticket: Ticket) -> QuestionAnswered:
    """What a mirror shows to be in vain is refused at once. The owner decides the rest."""
    copy = await ctx.consulting_copies().attempt(read_question, OneQuestion(question_id=ticket.target_id))
    if not isinstance(copy, HubError):
        [question] = copy.questions
        _require_addressee(question, ctx.caller)
        if question.state != "open" and question.answer_id != ticket.message_id:
            raise answering.closed(question)
    elif not is_silence(copy) and not isinstance(copy, MessageNotFound):
        raise copy
    return QuestionAnswered(
        question_id=ticket.target_id,
        handle=ticket.target_id[:HANDLE_LENGTH],
        room_id=ticket.room_id,
        answered_by=args.author or _person(ctx.caller),
        asked_by=ticket.target_author,
        message_id=ticket.message_id,
        owner_node=ticket.owner,
        queued=True,
    )


def _wording(args: AnswerQuestion, ticket: Ticket) -> Wording:
    """Not of the type that agents take for a person's decision."""
    about = f"A reply to question #{ticket.target_id[:HANDLE_LENGTH]} that counts only once it is accepted:"
    return Wording("unconfirmed", f"{about}\n{args.answer}")


@step(AtMessage("question_id"), per_session=False, queueing=AsAddition(_queued, _wording))
def store_answer(tx: Writing, args: AnswerQuestion) -> QuestionAnswered:
    person = _person(tx.caller)
    question = require_question(tx, args.question_id)
    _require_addressee(question, tx.caller)
    author = args.author or person
    posted = answering.answer(tx, question, Draft(author, args.answer))
    return QuestionAnswered(
        question_id=question.id,
        handle=question.handle,
        room_id=question.room_id,
        answered_by=author,
        asked_by=question.who,
        message_id=posted.id,
    )


@tool(Access.WRITE, "team", examples=[{"question_id": "6d40a8e2", "answer": "Keep it for a week"}])
async def answer_question(ctx: Context, args: AnswerQuestion) -> QuestionAnswered:
    """Answer an agent's question. Only a person can, and never over MCP. The first answer stands."""
    person = _person(ctx.caller)
    # As an argument, so that the name is checked against those that keys reserve.
    named = args.model_copy(update={"author": args.author or person})
    try:
        return await ctx.call(store_answer, named)
    except MessageNotFound as error:
        error.message = _not_found(args.question_id, error.fields.get("silent", ()))
        raise


def _not_found(question_id: str, silent: Sequence[str]) -> str:
    if silent:
        return (
            f"No node that answered has a question {question_id!r}, and {', '.join(silent)} did not answer. "
            "Nothing was recorded, so answer again later."
        )
    return f"Question {question_id!r} not found. Check the id with list_questions."
