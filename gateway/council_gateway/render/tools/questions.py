from typing import Any

from council_gateway.render.advice import advice, warning_lines
from council_gateway.render.document import Block, Document, JsonDocument, renders
from council_gateway.render.parts import queued_for
from council_gateway.render.text import inline, name, names, quoted, shortened
from council_node.features.questions.model import Question
from council_node.features.questions.operations.answer import QuestionAnswered, answer_question
from council_node.features.questions.operations.ask import AskPerson, QuestionAsked, ask_person
from council_node.features.questions.operations.listing import (
    ListQuestions,
    QuestionList,
    list_questions,
    page_from,
)

# A JSON reply is cut only between questions, so nothing in it may fill one.
WARNING_BYTES = 200
TEXT_BYTES = 400

_ALWAYS = {"id", "room_id", "state", "answer", "answered_by"}
_NO_ANSWER = "Nobody answered it, so do not take it as agreed."


@renders(ask_person)
def _asked(asked: QuestionAsked, args: AskPerson) -> Document:
    blocks = [
        f"Asked {name(asked.to) if asked.to else 'any person'} in {name(asked.room_id)}: #{asked.handle}."
    ]
    if asked.queued:
        blocks = [queued_for(f"question #{asked.handle} for {name(asked.room_id)}", asked.owner_node)]
    if asked.people is not None:
        known = f" These are: {names(asked.people)}." if asked.people else ""
        blocks.append(f"{name(args.to)} is not known as a person, so any person may answer.{known}")
    if asked.state == "open":
        how = advice(
            "Do not ask again: the answer will come to your inbox. Wait for it with check_inbox(wait_seconds=50). "
            f'To withdraw the question, use post_to_room(supersedes="{asked.handle}").'
        )
        blocks.append(f"It has no answer yet. {how}")
    elif asked.state == "answered":
        blocks.append(_answer(asked.answered_by, asked.answer))
    else:
        blocks.append(f"It is {asked.state}. {_NO_ANSWER}")
    footer = asked.model_dump(include={"question_id", "state", "answer", "answered_by"})
    if asked.queued:
        footer["queued"] = True
    return Document(blocks, footer | {"answer": _short(asked.answer, 10 * TEXT_BYTES)})


@renders(answer_question)
def _answered(answered: QuestionAnswered) -> Document:
    if answered.queued:
        text = (
            f"Queued the answer to #{answered.handle}. It does not count, and wakes nobody, until node "
            f"{name(answered.owner_node or '')} accepts it. If another came first, it comes back to you."
        )
        return Document([text], answered.model_dump(include={"question_id", "queued"}))
    text = f"Answered #{answered.handle}, which wakes {name(answered.asked_by)}."
    return Document([text], answered.model_dump(include={"question_id", "answered_by"}))


@renders(list_questions)
def _listed(found: QuestionList, args: ListQuestions) -> Document | JsonDocument:
    if args.question_id:
        [question] = found.questions
        return Document(_in_full(question), {"questions": [_essentials(question)]})
    data: dict[str, Any] = {"questions": list(map(_entry, found.questions))}
    if found.warnings:
        data["warnings"] = warning_lines(found.warnings, WARNING_BYTES)
    return JsonDocument(data, items="questions", resume=list(map(page_from, found.questions)))


def _essentials(question: Question) -> dict[str, Any]:
    return question.model_dump(include=_ALWAYS) | {"answer": _short(question.answer)}


def _entry(question: Question) -> dict[str, Any]:
    more = question.model_dump(mode="json", include={"to", "options", "expires_at"}, exclude_defaults=True)
    return _essentials(question) | {"asked_by": question.who, "question": _short(question.question)} | more


def _in_full(question: Question) -> list[Block | str]:
    asked = f"{name(question.who)} asked {name(question.to) if question.to else 'any person'}"
    outcome = f"It is {question.state}."
    return [
        f"#{question.handle}: {asked} in {name(question.room_id)}:\n{quoted(question.question or '[retracted]')}",
        *(f"- Option {number}: {inline(option)}" for number, option in enumerate(question.options, 1)),
        _answer(question.answered_by, question.answer) if question.state == "answered" else outcome,
    ]


def _answer(by: str | None, text: str | None) -> str:
    return f"{name(by)}, a person, answered" + (
        f":\n{quoted(text)}" if text else ", and the answer was retracted."
    )


def _short(text: str | None, most: int = TEXT_BYTES) -> str | None:
    return text and shortened(text, most)
