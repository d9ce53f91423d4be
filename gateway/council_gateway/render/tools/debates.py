from collections.abc import Iterator
from datetime import datetime

from council_gateway.render.advice import explained
from council_gateway.render.document import Absence, Block, Document, renders
from council_gateway.render.parts import clipped_note
from council_gateway.render.text import count, inline, name, names, quoted, when
from council_node.features.debates.model import (
    DebateControlled,
    DebateReopened,
    DebateStarted,
    DebateStatus,
    Participant,
    Round,
    Statement,
    Turn,
    TurnTaken,
)
from council_node.features.debates.operations.control import control_debate
from council_node.features.debates.operations.follow_up import follow_up_debate
from council_node.features.debates.operations.next_turn import next_turn
from council_node.features.debates.operations.start import start_debate
from council_node.features.debates.operations.status import debate_status
from council_node.features.debates.operations.submit import SubmitTurn, submit_turn

WORK = {"participant": "answer", "ranker": "ranking", "chair": "synthesis"}


@renders(start_debate)
def _started(result: DebateStarted) -> Document:
    return Document(
        [
            f"Started debate {name(result.room_id)}, of at most {count(result.max_rounds, 'round')}. "
            + _seats(result.participants, result.chair),
            explained(
                f"Round 1 is open{_until(result.deadline)}. Every seat, the chair too, now calls next_turn."
            ),
        ],
        {"room_id": result.room_id},
    )


@renders(follow_up_debate)
def _reopened(result: DebateReopened) -> Document:
    opened = explained(
        f"Round {result.round} is open in {name(result.room_id)}{_until(result.deadline)}.",
        "Every seat, the chair too, now calls next_turn again.",
    )
    hosted = "Agents that `council debate` ran come back with `council debate --resume ROOM`."
    footer = result.model_dump(include={"room_id", "round", "message_id"})
    return Document([opened, _seats(result.participants, result.chair), hosted], footer)


@renders(next_turn)
def _turn(turn: Turn) -> Document:
    footer = turn.model_dump(include={"turn_id", "room_id", "round", "role", "ended"})
    if turn.role is None:
        over = "The debate has ended." if turn.room_id else "Every debate in which you have a seat has ended."
        if turn.ended:
            return Document([explained(over, "debate_status has the outcome.")], footer)
        return Document(
            [Absence("No turn is open for you."), "Call next_turn again, with wait_seconds=50."], footer
        )
    lead = explained(
        f"Your turn as {turn.role} in {name(turn.room_id or '')} is open{_until(turn.deadline)}.",
        f"Do what this brief asks, and pass your {WORK[turn.role]} to submit_turn as message, "
        "with the turn_id below.",
    )
    # No quotation holds an empty line, so these are the prompt's own paragraphs.
    return Document([lead, *map(quoted, turn.prompt.split("\n\n"))], footer)


@renders(submit_turn)
def _taken(result: TurnTaken, args: SubmitTurn) -> Document:
    if result.failed:
        cause = "" if args.failed else ", since your ranking did not give each letter once"
        said = f"Recorded your turn in round {result.round} as failed{cause}."
    else:
        verdict = f", with the verdict {result.verdict}" if result.verdict else ""
        said = f"Took your {WORK[result.role]} for round {result.round}{verdict}."
    following = (
        "The debate has ended." if result.state == "ended" else "Call next_turn to wait for your next."
    )
    return Document([explained(said, following)], result.model_dump(include={"room_id", "round", "state"}))


@renders(control_debate)
def _controlled(result: DebateControlled) -> Document:
    state = "has ended" if result.state == "ended" else f"is {result.state}{_until(result.deadline)}"
    return Document(
        [f"Debate {name(result.room_id)} {state}."], result.model_dump(include={"room_id", "state"})
    )


@renders(debate_status)
def _status(status: DebateStatus) -> Document:
    footer = status.model_dump(
        mode="json", include={"room_id", "round", "state", "deadline", "version", "outcome"}
    )
    return Document(list(_account(status)), footer)


def _account(status: DebateStatus) -> Iterator[Block | str]:
    yield f"# Debate {name(status.room_id)}"
    awaited = f" Awaited{_until(status.deadline)}: {names(status.awaited)}." if status.awaited else ""
    progress = f"Round {status.round} of at most {status.max_rounds}: {status.state}.{awaited}"
    yield Block(f"{progress} {status.outcome_text}".rstrip(), key="standing")
    yield _seats(status.participants, status.chair)
    yield f"**Question**\n{quoted(status.question)}"
    if status.rules:
        yield f"**Rules**\n{quoted(status.rules)}"
    if status.final:
        yield _statement("Final synthesis", status.final)
    if status.ranking:
        places = ", ".join(f"{name(it.name)} ({it.mean_place:g})" for it in status.ranking)
        yield f"Ranking by mean place, best first: {places}."
    for held in status.rounds:
        yield from _round(held, status.final)


def _round(held: Round, final: Statement | None) -> Iterator[Block | str]:
    yield f"## Round {held.number}"
    if held.follow_up:
        yield _statement("Follow-up question", held.follow_up)
    if held.answered and not held.answers:
        yield f"Answered, and still sealed: {names(held.answered)}."
    if held.absent:
        yield f"Absent: {names(held.absent)}."
    yield from (f"- {name(it.name)} failed as {it.role}: {inline(it.reason)}" for it in held.failed)
    yield from (_statement("Answer", answer) for answer in held.answers)
    if held.synthesis and not (final and final.message_id == held.synthesis.message_id):
        yield _statement(f"Synthesis ({held.synthesis.verdict})", held.synthesis)


def _statement(title: str, statement: Statement) -> Block:
    text = "_(retracted)_" if statement.retracted else quoted(statement.content)
    if statement.clipped:
        text += clipped_note()
    editor = f", edited by {name(statement.edited_by)}" if statement.edited_by else ""
    heading = f"**{title}** by {name(statement.author)}{editor} · {statement.message_id}"
    return Block(f"{heading}\n{text}", key=statement.message_id)


def _seats(participants: list[Participant], chair: str) -> str:
    seats = ", ".join(name(it.name) + (f" ({it.stance})" if it.stance else "") for it in participants)
    return f"Participants: {seats}. Chair: {name(chair)}."


def _until(deadline: datetime | None) -> str:
    return f" until {when(deadline)} UTC" if deadline else ""
