"""Applying the rules' decisions to the room, in the same transaction as the turn or deadline that caused them."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from council_node.base import clock
from council_node.core.caller import SYSTEM
from council_node.core.keys.model import Key, name_key
from council_node.core.keys.table import all_keys
from council_node.core.transaction import Reading, Writing
from council_node.features.debates import notices, rules, table
from council_node.features.debates.ranking import standings
from council_node.features.debates.rules import Progress
from council_node.features.debates.table import Debate, FollowUp, TurnRow
from council_node.features.inbox.delivery import withdraw
from council_node.features.needs import table as needs
from council_node.rooms.messages.append import append, set_pin
from council_node.rooms.messages.draft import Draft
from council_node.rooms.messages.table import find_message
from council_node.rooms.model import Room
from council_node.rooms.table import load_room, require_room_by_uid, set_status


def begin(tx: Writing, debate: Debate) -> None:
    table.insert_debate(tx, debate)
    _announce(tx, debate, notices.opening(debate))
    _call_seats(tx, debate)


def reopen(tx: Writing, ended: Debate, question: Draft, rounds: int) -> Debate:
    """Put a further question to a debate that has ended, for at most so many more rounds."""
    set_status(tx, ended.room, "active")
    needs.remove_shared(tx, ended.room)
    room, held = require_room_by_uid(tx, ended.room.uid), ended.progress.round
    follow_up = FollowUp(held + 1, question.author, append(tx, room, question).id)
    terms = ended.terms.model_copy(update={"max_rounds": held + rounds})
    debate = replace(
        ended,
        room=room,
        terms=terms,
        progress=rules.reopen(terms, ended.progress, tx.now),
        follow_ups=(*ended.follow_ups, follow_up),
    )
    table.save_follow_ups(tx, debate)
    table.save_progress(tx, ended, debate.progress)
    _call_seats(tx, debate)
    return settle(tx, debate)


def settle(tx: Writing, debate: Debate) -> Debate:
    """Advance the debate until it has to wait for a seat."""
    keys = all_keys(tx)
    while debate.progress.due_at is not None:
        for seat, reason in locked_out(tx, debate, keys, clock.to_datetime(tx.now)).items():
            turn = next(turn for turn in _current_turns(tx, debate) if turn.seat == seat)
            debate = fail_turn(tx, debate, turn, reason)
        following = rules.advance(debate.terms, debate.progress, tx.now)
        if following == debate.progress:
            break
        debate = move_to(tx, debate, following)
    return debate


def move_to(tx: Writing, before: Debate, progress: Progress) -> Debate:
    if progress == before.progress:
        return before
    table.save_progress(tx, before, progress)
    debate = replace(before, progress=progress)
    if progress.stage != before.progress.stage:
        _close_stage(tx, before, debate)
        if progress.outcome:
            _conclude(tx, debate)
        else:
            _call_seats(tx, debate)
    elif progress.state != before.progress.state:
        set_status(tx, debate.room, "paused" if progress.state == "paused" else "active")
        _announce(tx, debate, notices.paused_or_resumed(debate))
    return debate


def close_turn(tx: Writing, debate: Debate, turn: TurnRow, **columns: Any) -> None:
    table.change_turn(tx, debate, turn, **columns)
    withdraw(tx, turn.call_id, turn.seat)


def fail_turn(tx: Writing, debate: Debate, turn: TurnRow, reason: str) -> Debate:
    close_turn(tx, debate, turn, status="failed", reason=reason)
    return move_to(tx, debate, rules.forfeit(debate.progress, turn.seat))


def publish(tx: Writing, debate: Debate, turn: TurnRow, text: str, reply_to: str | None = None) -> None:
    message_type = "synthesis" if turn.role == "chair" else "message"
    posted = append(tx, debate.room, Draft(turn.seat, text, message_type, reply_to, vouched=turn.verified))
    table.change_turn(tx, debate, turn, message_id=posted.id, sealed=None)


def _current_turns(tx: Writing, debate: Debate) -> list[TurnRow]:
    return [turn for turn in table.turns_of(tx, debate) if turn.stage == debate.progress.stage]


def _call_seats(tx: Writing, debate: Debate) -> None:
    call = Draft(str(SYSTEM.name), notices.call(debate), mentions=debate.progress.awaited)
    table.open_turns(tx, debate, append(tx, debate.room, call).id)


def _close_stage(tx: Writing, before: Debate, after: Debate) -> None:
    for turn in _current_turns(tx, before):
        if turn.status == "open":
            close_turn(tx, before, turn, status="absent")
    turns = table.turns_of(tx, before)
    # Answers that are about to be ranked stay sealed, or a ranker could look up who wrote them.
    if after.progress.phase != "ranking":
        sealed = table.sealed_answers(tx, before)
        for turn in table.taken(turns, "participant", before.progress.round):
            if turn.seat in sealed:
                publish(tx, before, turn, sealed[turn.seat])
    if before.progress.phase == "answering":
        _announce(tx, after, notices.closed(_current_turns(tx, before)))
    elif before.progress.phase == "ranking":
        _announce(tx, after, notices.ranked(standings(after, turns, before.progress.round)))


def _conclude(tx: Writing, debate: Debate) -> None:
    final = table.final_turn(debate, table.turns_of(tx, debate))
    message = find_message(tx, final.message_id) if final and final.message_id else None
    if message and not message.retracted:
        set_pin(tx, require_room_by_uid(tx, debate.room.uid), message)
    notice = append(tx, debate.room, Draft(str(SYSTEM.name), notices.ended(debate)))
    needs.add(tx, debate.room, notice.id, needs.ANYONE, "debate")
    set_status(tx, debate.room, "resolved")


def _announce(tx: Writing, debate: Debate, text: str) -> None:
    append(tx, debate.room, Draft(str(SYSTEM.name), text))


def locked_out(tx: Reading, debate: Debate, keys: Sequence[Key], now: datetime) -> dict[str, str]:
    """The awaited seats whose key has ended since the debate began and has no successor, with the reason."""
    room, reasons = load_room(tx, debate.room), {}
    for seat in debate.progress.awaited:
        held = [key for key in keys if name_key(key.name) == name_key(seat) and _is_for(key, room)]
        if any(key.is_live(now) for key in held):
            continue
        for key in held:
            if min(filter(None, (key.revoked_at, key.expires_at))) >= room.created_at:
                reasons[seat] = "Its key was revoked." if key.revoked_at else "Its key has expired."
    return reasons


def _is_for(key: Key, room: Room) -> bool:
    if (grants := key.grants) is None:
        return True
    # A key's record does not name the private rooms that it was granted.
    unnamed = room.visibility == "private" and key.label == key.name
    return unnamed or room.id in grants.rooms or room.project in grants.projects
