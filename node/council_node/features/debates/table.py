"""The rows of debates and their turns."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, NamedTuple, Self

from pydantic import TypeAdapter

from council_node.base import clock, limits
from council_node.base.errors import Forbidden, InvalidArgument, NotFound
from council_node.core.keys.model import name_key
from council_node.core.transaction import Reading, Where, Writing
from council_node.features.debates.model import Role, Statement, Verdict
from council_node.features.debates.rules import ROLES, Progress, Terms
from council_node.rooms.table import RoomRow, require_room, require_room_by_uid

# After the first, other turns may be open or another deadline may hold.
MOVED, TURN_TAKEN = "debate.moved", "debate.turn_taken"

_PROGRESS = TypeAdapter(Progress)

_TURN_ID = re.compile(r"([0-9]{1,4})-([0-9]{1,4})-([0-9a-f]{8})@([^\x00-\x1f\x7f-\x9f\u2028\u2029]+)")


class FollowUp(NamedTuple):
    """A further question. Its text is only in its message, so it can be retracted and purged like any other."""

    # The first round that answers it.
    round: int
    author: str
    message_id: str


_FOLLOW_UPS = TypeAdapter(tuple[FollowUp, ...])


@dataclass(frozen=True)
class Debate:
    room: RoomRow
    question: str
    rules: str
    terms: Terms
    progress: Progress
    version: int
    follow_ups: tuple[FollowUp, ...] = ()

    @property
    def first_round(self) -> int:
        """Of the latest question."""
        return self.follow_ups[-1].round if self.follow_ups else 1

    @property
    def deadline(self) -> datetime | None:
        return None if self.progress.due_at is None else clock.to_datetime(self.progress.due_at)

    def seat_of(self, author: str) -> str:
        """The seat's name as it was given at the start."""
        for seat in (*self.terms.names, self.terms.chair):
            if name_key(seat) == name_key(author):
                return seat
        raise Forbidden(
            f"{author!r} has no seat in debate {self.room.id!r}. See debate_status for who has, "
            "or comment with post_to_room."
        )


class TurnRow(NamedTuple):
    """Without its sealed answer, which only `sealed_answers` reads."""

    stage: int
    position: int
    seat: str
    round: int
    role: Role
    call_id: str
    call_seq: int
    status: Literal["open", "taken", "failed", "absent"]
    verified: bool
    message_id: str | None
    verdict: Verdict | None
    ranking: str
    reason: str

    @property
    def ranked(self) -> list[str]:
        return list(json.loads(self.ranking))


def load_debates(tx: Reading, where: Where) -> list[Debate]:
    """The most urgent first. Conditions use the aliases `d` and `r`."""
    rows = tx.rows(
        f"""SELECT d.* FROM debates d JOIN rooms r ON r.uid = d.room_uid
            WHERE {tx.sight.room()} AND {where} ORDER BY d.due_at""",
        where.parameters,
    )
    return [
        Debate(
            room=require_room_by_uid(tx, row["room_uid"]),
            question=row["question"],
            rules=row["rules"],
            terms=Terms.model_validate_json(row["terms"]),
            progress=_PROGRESS.validate_json(row["progress"]),
            version=row["version"],
            follow_ups=_FOLLOW_UPS.validate_json(row["follow_ups"]),
        )
        for row in rows
    ]


def debate_in(tx: Reading, room_uid: str) -> Debate | None:
    return next(iter(load_debates(tx, Where.of("d.room_uid = ?", room_uid))), None)


def require_debate(tx: Reading, room_id: str) -> Debate:
    if debate := debate_in(tx, require_room(tx, room_id).uid):
        return debate
    raise NotFound(f"Room {room_id!r} is not a debate. Read it with read_room, or use start_debate.")


def insert_debate(tx: Writing, debate: Debate) -> None:
    uid, terms, progress = debate.room.uid, debate.terms, debate.progress
    tx.execute(
        "INSERT INTO debates (room_uid, terms, progress, due_at, question, rules) VALUES (?, ?, ?, ?, ?, ?)",
        (uid, terms.model_dump_json(), _stored(progress), progress.due_at, debate.question, debate.rules),
    )
    agents = {name_key(seat) for seat in (*terms.names, terms.chair)}
    tx.db.executemany("INSERT INTO debate_seats VALUES (?, ?)", [(uid, agent) for agent in agents])
    tx.emit(MOVED, uid)


def save_follow_ups(tx: Writing, debate: Debate) -> None:
    """With the terms, which allow for their rounds."""
    tx.execute(
        "UPDATE debates SET terms = ?, follow_ups = ? WHERE room_uid = ?",
        (debate.terms.model_dump_json(), _FOLLOW_UPS.dump_json(debate.follow_ups).decode(), debate.room.uid),
    )


def save_progress(tx: Writing, debate: Debate, progress: Progress) -> None:
    tx.execute(
        "UPDATE debates SET progress = ?, due_at = ?, version = version + 1 WHERE room_uid = ?",
        (_stored(progress), progress.due_at, debate.room.uid),
    )
    moved = (progress.stage, progress.state) != (debate.progress.stage, debate.progress.state)
    tx.emit(MOVED if moved else TURN_TAKEN, debate.room.uid)


def _stored(progress: Progress) -> str:
    return _PROGRESS.dump_json(progress).decode()


def turns_of(tx: Reading, debate: Debate) -> list[TurnRow]:
    rows = tx.rows(
        f"SELECT {', '.join(TurnRow._fields)} FROM debate_turns WHERE room_uid = ? ORDER BY stage, position",
        (debate.room.uid,),
    )
    return [TurnRow(*row) for row in rows]


def taken(turns: Sequence[TurnRow], role: Role, round_number: int) -> list[TurnRow]:
    return [turn for turn in turns if (turn.role, turn.round, turn.status) == (role, round_number, "taken")]


def final_turn(debate: Debate, turns: Sequence[TurnRow]) -> TurnRow | None:
    """An earlier round's synthesis is never taken for a final one that was not written."""
    return turns[-1] if debate.progress.outcome in ("done", "max_rounds") else None


def open_turns(tx: Writing, debate: Debate, call_id: str) -> None:
    progress = debate.progress
    call_seq = tx.value("SELECT seq FROM messages WHERE id = ?", (call_id,))
    shared = (debate.room.uid, progress.stage, progress.round, ROLES[progress.phase], call_id, call_seq)
    tx.db.executemany(
        """INSERT INTO debate_turns (room_uid, stage, round, role, call_id, call_seq, position, seat)
           VALUES (?, ?, ?, ?, ?, ?, ?, ?)""",
        [(*shared, position, seat) for position, seat in enumerate(progress.awaited)],
    )


def change_turn(tx: Writing, debate: Debate, turn: TurnRow, **columns: Any) -> None:
    where = Where.of(
        "room_uid = ? AND stage = ? AND position = ?", debate.room.uid, turn.stage, turn.position
    )
    tx.update("debate_turns", where, **columns)


def sealed_answers(tx: Reading, debate: Debate) -> dict[str, str]:
    """By seat. They are all of one round."""
    rows = tx.rows(
        "SELECT seat, sealed FROM debate_turns WHERE room_uid = ? AND sealed IS NOT NULL", (debate.room.uid,)
    )
    return {row["seat"]: row["sealed"] for row in rows}


def statement_of(tx: Reading, debate: Debate, turn: TurnRow, most: int) -> Statement | None:
    """What a turn's message says now, in at most so many characters. None if it has no message."""
    if turn.message_id is None:
        return None
    return read_statement(tx, debate, turn.seat, turn.message_id, most)


def read_statement(tx: Reading, debate: Debate, author: str, first_id: str, most: int) -> Statement:
    row = tx.row(
        f"""SELECT m.id, substr({tx.sight.text()}, 1, :most + 1), m.retracted_at IS NOT NULL, m.edited_by
            FROM messages m
            WHERE (m.id = :id OR m.first_id = :id) AND NOT m.revised AND +m.room_uid = :room""",
        {"id": first_id, "room": debate.room.uid, "most": most},
    )
    message_id, text, gone, edited_by = row or (first_id, "", True, None)
    return Statement(
        author=author,
        message_id=message_id,
        content=text[:most],
        retracted=gone,
        edited_by=edited_by,
        clipped=len(text) > most,
    )


class TurnId(NamedTuple):
    """It says where its debate is, so any node can pass the turn on."""

    stage: int
    position: int
    # Tells the room from a later one of the same name.
    room_mark: str
    room_id: str

    @classmethod
    def of(cls, debate: Debate, turn: TurnRow) -> Self:
        return cls(turn.stage, turn.position, debate.room.uid[:8], debate.room.id)

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (match := _TURN_ID.fullmatch(text)) or len(match[4].encode()) > limits.NAME_BYTES:
            raise InvalidArgument("That is not a turn_id. Pass the one from next_turn, unchanged.")
        return cls(int(match[1]), int(match[2]), match[3], match[4])

    def __str__(self) -> str:
        return f"{self.stage}-{self.position}-{self.room_mark}@{self.room_id}"
