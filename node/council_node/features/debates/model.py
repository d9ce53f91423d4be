from datetime import datetime
from typing import Literal

from council_node.base.model import ForwardedResult, Model, PagedResult

Style = Literal["rounds", "salon"]
Stance = Literal["for", "against"]
Verdict = Literal["continue", "done"]
Role = Literal["participant", "ranker", "chair"]
Phase = Literal["answering", "ranking", "synthesising", "ended"]
State = Literal[Phase, "paused"]
Outcome = Literal["done", "max_rounds", "chair_silent", "empty_round", "stopped"]

OUTCOME_TEXTS: dict[Outcome, str] = {
    "done": "The chair found that no further round was needed.",
    "max_rounds": "The last round was held.",
    "chair_silent": "The chair gave no synthesis, so there is no final one.",
    "empty_round": "Nobody answered in the last round, so there is no final synthesis.",
    "stopped": "The operator stopped the debate, so there is no final synthesis.",
}


class Participant(Model):
    name: str
    stance: Stance | None = None


class Statement(Model):
    author: str
    message_id: str
    # Its latest revision. Empty once retracted or purged.
    content: str
    retracted: bool = False
    # The person who wrote that revision, if it was not the author.
    edited_by: str | None = None
    # Whether `content` is only its beginning, which get_messages completes.
    clipped: bool = False


class Synthesis(Statement):
    verdict: Verdict


class FailedSeat(Model):
    name: str
    role: Role = "participant"
    reason: str


class Standing(Model):
    """How the other participants ranked one answer."""

    name: str
    # 1 is the best.
    mean_place: float
    votes: int


class Round(Model):
    number: int
    # The further question with which this round reopened the debate.
    follow_up: Statement | None = None
    # Empty while they are sealed.
    answers: list[Statement] = []
    answered: list[str] = []
    absent: list[str] = []
    failed: list[FailedSeat] = []
    ranking: list[Standing] = []
    synthesis: Synthesis | None = None


class DebateStatus(ForwardedResult, PagedResult):
    room_id: str
    question: str
    rules: str
    style: Style
    chair: str
    participants: list[Participant]
    max_rounds: int
    round_seconds: float
    round: int
    state: State
    awaited: list[str]
    # None while paused, and at the end.
    deadline: datetime | None
    # Grows with every turn and every change of state.
    version: int
    rounds: list[Round]
    # Best first. Empty until the latest round's answers have been ranked.
    ranking: list[Standing]
    outcome: Outcome | None
    outcome_text: str
    final: Statement | None


class DebateStarted(ForwardedResult):
    room_id: str
    chair: str
    participants: list[Participant]
    max_rounds: int
    deadline: datetime | None


class DebateReopened(DebateStarted):
    round: int
    # Of the follow-up.
    message_id: str


class Turn(ForwardedResult, PagedResult):
    # None: no turn is open for this seat.
    turn_id: str | None = None
    room_id: str | None = None
    round: int | None = None
    role: Role | None = None
    # All that a model needs to take the turn.
    prompt: str = ""
    deadline: datetime | None = None
    # Whether the debate named, or else every debate of this seat, is over.
    ended: bool = False


class TurnTaken(ForwardedResult):
    room_id: str
    round: int
    role: Role
    failed: bool = False
    # What the owner took the chair's verdict to be.
    verdict: Verdict | None = None
    # Of the debate, just after this turn.
    state: State


class DebateControlled(ForwardedResult):
    room_id: str
    state: State
    deadline: datetime | None
