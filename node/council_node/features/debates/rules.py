"""The rules of rounds. No I/O and no clock: callers pass the time, in microseconds, and keep the result.

answering → [ranking →] synthesising → answering, or the end, which a follow-up reopens
"""

from dataclasses import dataclass, replace

from council_node.base.model import Model
from council_node.features.debates.model import Outcome, Participant, Phase, Role, State, Style, Verdict

ROLES: dict[Phase, Role] = {"answering": "participant", "ranking": "ranker", "synthesising": "chair"}


class Terms(Model):
    participants: list[Participant]
    chair: str
    max_rounds: int
    # How long each stage may last.
    allowance: int
    style: Style = "rounds"
    ranking: bool = False

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(participant.name for participant in self.participants)


@dataclass(frozen=True)
class Progress:
    # Counts the times that seats have been called on. With a seat, it names one turn.
    stage: int
    round: int
    phase: Phase
    awaited: tuple[str, ...]
    deadline: int
    paused_at: int | None = None
    # In this round.
    answered: tuple[str, ...] = ()
    # In this stage.
    verdict: Verdict | None = None
    # Whether the chair has said `done`, and is to write once more after the ranking.
    concluding: bool = False
    outcome: Outcome | None = None

    @property
    def state(self) -> State:
        return self.phase if self.paused_at is None else "paused"

    @property
    def due_at(self) -> int | None:
        return None if self.state in ("paused", "ended") else self.deadline

    def is_overdue(self, now: int) -> bool:
        return self.due_at is not None and now >= self.due_at

    def accepts(self, stage: int, seat: str, now: int) -> bool:
        """A pause opens no turns, but work that was under way is not thrown away."""
        return stage == self.stage and seat in self.awaited and not self.is_overdue(now)


def begin(terms: Terms, now: int) -> Progress:
    return Progress(stage=1, round=1, phase="answering", awaited=terms.names, deadline=now + terms.allowance)


def reopen(terms: Terms, progress: Progress, now: int) -> Progress:
    """The numbers of stages and rounds go on, so that no turn's id is used twice."""
    return replace(begin(terms, now), stage=progress.stage + 1, round=progress.round + 1)


def take(progress: Progress, seat: str, verdict: Verdict = "continue") -> Progress:
    if progress.phase == "answering":
        progress = replace(progress, answered=(*progress.answered, seat))
    elif progress.phase == "synthesising":
        progress = replace(progress, verdict=verdict)
    return forfeit(progress, seat)


def forfeit(progress: Progress, seat: str) -> Progress:
    return replace(progress, awaited=tuple(other for other in progress.awaited if other != seat))


def pause(progress: Progress, now: int) -> Progress:
    return progress if progress.due_at is None else replace(progress, paused_at=now)


def resume(progress: Progress, now: int) -> Progress:
    if progress.paused_at is None:
        return progress
    return replace(progress, paused_at=None, deadline=progress.deadline + now - progress.paused_at)


def stop(progress: Progress) -> Progress:
    return progress if progress.outcome else _end(progress, "stopped")


def advance(terms: Terms, progress: Progress, now: int) -> Progress:
    """The next stage, if this one is complete or out of time."""
    if progress.due_at is None or (progress.awaited and now < progress.due_at):
        return progress
    following = replace(progress, stage=progress.stage + 1, deadline=now + terms.allowance, verdict=None)
    answered = tuple(name for name in terms.names if name in progress.answered)
    ranking = replace(following, phase="ranking", awaited=answered)
    synthesising = replace(following, phase="synthesising", awaited=(terms.chair,))
    can_rank = terms.ranking and len(answered) > 1
    is_last = progress.round == terms.max_rounds

    if progress.phase == "answering":
        if not answered:
            return _end(progress, "empty_round")
        return ranking if is_last and can_rank else synthesising
    if progress.phase == "ranking":
        return synthesising
    if progress.verdict is None:
        return _end(progress, "chair_silent")
    if progress.concluding:
        return _end(progress, "done")
    if is_last:
        return _end(progress, "done" if progress.verdict == "done" else "max_rounds")
    if progress.verdict == "done":
        return replace(ranking, concluding=True) if can_rank else _end(progress, "done")
    return replace(following, round=progress.round + 1, phase="answering", awaited=terms.names, answered=())


def _end(progress: Progress, outcome: Outcome) -> Progress:
    return replace(
        progress, stage=progress.stage + 1, phase="ended", awaited=(), paused_at=None, outcome=outcome
    )
