from collections.abc import Sequence
from typing import Annotated

from council_node.base.errors import Forbidden, MessageNotFound
from council_node.base.model import ForwardedResult
from council_node.core.arguments import Inherited, MessageId, Name, Speaker, Text, Write
from council_node.core.caller import Access, Caller
from council_node.core.context import Context
from council_node.core.operation import AtMessage, step, tool
from council_node.core.transaction import Writing
from council_node.features.questions import answering
from council_node.features.questions.table import require_question
from council_node.rooms.messages.draft import Draft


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


def _person(caller: Caller) -> str:
    return caller.require_person(
        "answer a question",
        "They do so on the dashboard, with `council answer`, or over REST with a key made with `--person`.",
    )


@step(AtMessage("question_id"), per_session=False)
def store_answer(tx: Writing, args: AnswerQuestion) -> QuestionAnswered:
    person = _person(tx.caller)
    question = require_question(tx, args.question_id)
    if not question.is_for(tx.caller):
        raise Forbidden(
            f"Question #{question.handle} is for {question.to!r}. They or an operator can answer it."
        )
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
