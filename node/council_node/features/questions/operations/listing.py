import re
from collections.abc import Iterable
from typing import Annotated

from council_node.base import clock
from council_node.base.model import ForwardedResult, PagedResult
from council_node.core.arguments import Arguments, MessageId, OneRoom, Paged, RoomId, Unlisted, counted
from council_node.core.batches import PAGE_ITEMS, bad_page
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.operation import AtMessage, AtRoom, step, tool
from council_node.core.transaction import Reading, Where, json_list
from council_node.features.questions.model import QUESTIONS_FORMAT, STATES, Question, State
from council_node.features.questions.table import questions, require_question
from council_node.rooms.table import require_room

_PAGE = re.compile(r"at([0-9]{1,18})\.([0-9a-f-]+)")


class OneQuestion(Arguments):
    question_id: MessageId


class ListQuestions(Paged):
    room_id: Annotated[RoomId | None, OneRoom] = None
    state: State | None = None
    question_id: MessageId | None = None
    """Read one in full."""
    ids: Annotated[list[MessageId], Unlisted] = []
    """Only those with these full ids."""
    limit: Annotated[int, counted(20, PAGE_ITEMS), Unlisted] = 20


class QuestionList(PagedResult, ForwardedResult):
    # Newest first.
    questions: list[Question]


@step(AtMessage("question_id"))
def read_question(tx: Reading, args: OneQuestion) -> QuestionList:
    return QuestionList(questions=[require_question(tx, args.question_id)])


@step(AtRoom(), since=QUESTIONS_FORMAT)
def list_questions_in_room(tx: Reading, args: ListQuestions) -> QuestionList:
    return _listed(tx, args, require_room(tx, args.room_id or "").uid)


@step(from_copy=True, since=QUESTIONS_FORMAT)
def list_questions_on_node(tx: Reading, args: ListQuestions) -> QuestionList:
    return _listed(tx, args, None)


@tool(Access.READ, "team", examples=[{"room_id": "api-auth-redesign"}, {"question_id": "6d40a8e2"}])
async def list_questions(ctx: Context, args: ListQuestions) -> QuestionList:
    """See the questions put to people, and their answers. Without a room, those of every node."""
    if args.question_id:
        return await ctx.call(read_question, OneQuestion(question_id=args.question_id))
    _start(args.page)
    if args.room_id:
        parts = [await ctx.call(list_questions_in_room, args)]
    else:
        parts = await ctx.gather(list_questions_on_node, args)
    found = _newest_first(it for part in parts for it in part.questions)
    return QuestionList(
        questions=found[: args.limit],
        next_page=page_from(found[args.limit]) if len(found) > args.limit else None,
        owner_node=parts[0].owner_node if args.room_id else None,
    )


def page_from(question: Question) -> str:
    return f"at{clock.to_stored(question.created_at)}.{question.id}"


def _listed(tx: Reading, args: ListQuestions, room_uid: str | None) -> QuestionList:
    """One more than a page holds. Each state is read apart, in the order of its index."""
    found: list[Question] = []
    for state in [args.state] if args.state else STATES:
        where = Where.of("q.state = ?", state)
        where.given("q.room_uid = ?", room_uid)
        where.given("q.id IN (SELECT value FROM json_each(?))", json_list(args.ids) if args.ids else None)
        if start := _start(args.page):
            where.add("(q.created_at, q.id) <= (?, ?)", *start)
        found += questions(tx, where, f"ORDER BY q.created_at DESC, q.id DESC LIMIT {args.limit + 1}")
    return QuestionList(questions=_newest_first(found)[: args.limit + 1])


def _newest_first(found: Iterable[Question]) -> list[Question]:
    return sorted(found, key=lambda it: (it.created_at, it.id), reverse=True)


def _start(page: str | None) -> tuple[int, str] | None:
    if not page:
        return None
    if not (found := _PAGE.fullmatch(page)):
        raise bad_page()
    return int(found[1]), found[2]
