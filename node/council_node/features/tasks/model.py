import re
from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Literal, NamedTuple, Self, get_args

from pydantic import AfterValidator

from council_node.base.model import Model
from council_node.core.arguments import Name
from council_node.core.caller import Caller
from council_node.core.keys.model import name_key
from council_node.core.sessions import session_key, session_of

# In the order of a list.
State = Literal["taken", "ready", "blocked", "done", "dropped"]
STATES: tuple[State, ...] = get_args(State)
OPEN, CLOSED = STATES[:3], STATES[3:]

# The first data format that has tasks.
TASKS_FORMAT = 33
MOST_OPEN = 10_000
MOST_AFTER = 100
HIGHEST_PRIORITY = 1_000_000
SHORT_ID = 8

_ID = re.compile(rf"[0-9a-f]{{{SHORT_ID}}}[0-9a-f-]{{0,28}}")


def as_task_id(text: str) -> str | None:
    """The id, or start of an id, that this text could be."""
    plain = text.strip().removeprefix("#").lower()
    return plain if _ID.fullmatch(plain) else None


def short(task_id: str) -> str:
    return task_id[:SHORT_ID]


def _task_id(text: str) -> str:
    if not (task_id := as_task_id(text)):
        raise ValueError(f"takes a task's id, or {SHORT_ID} or more of its first characters")
    return task_id


def _after(ids: list[str]) -> list[str]:
    if len(distinct := list(dict.fromkeys(ids))) > MOST_AFTER:
        raise ValueError(f"names {len(distinct)} tasks, and the limit is {MOST_AFTER}")
    return distinct


def _priority(number: int) -> int:
    if abs(number) > HIGHEST_PRIORITY:
        raise ValueError(f"takes {-HIGHEST_PRIORITY:,} to {HIGHEST_PRIORITY:,}")
    return number


TaskId = Annotated[Name, AfterValidator(_task_id)]
After = Annotated[list[TaskId], AfterValidator(_after)]
Priority = Annotated[int, AfterValidator(_priority)]


class Party(NamedTuple):
    """An agent, or one of its sessions."""

    agent: str
    session: str | None = None
    session_id: str | None = None

    @classmethod
    def calling(cls, caller: Caller, agent: str) -> Self:
        session = session_of(caller, agent)
        return cls(agent, session.name, session.id) if session else cls(agent)

    @property
    def who(self) -> str:
        return self.session or self.agent

    @property
    def key(self) -> str:
        return session_key(self.session_id) if self.session_id else name_key(self.agent)

    def acts_for(self, other: "Party | None") -> bool:
        """What an agent does with no session is also each of its sessions' own."""
        return other is not None and other.key in (self.key, name_key(self.agent))


class Counts(Model):
    taken: int = 0
    ready: int = 0
    blocked: int = 0
    done: int = 0
    dropped: int = 0

    @classmethod
    def total(cls, parts: Iterable["Counts"]) -> Self:
        listed = list(parts)
        return cls(**{state: sum(getattr(part, state) for part in listed) for state in STATES})

    @property
    def open(self) -> int:
        return self.taken + self.ready + self.blocked


class Task(Model):
    id: str
    room_id: str
    title: str
    state: State
    # The agent that has taken it, and its session.
    holder: str | None = None
    session: str | None = None
    claim_id: str | None = None
    # All that it waits for, those of them that are not done, and those that were dropped.
    after: list[str] = []
    waiting_for: list[str] = []
    waiting_for_dropped: list[str] = []
    priority: int = 0
    # Of two open tasks with one priority, the earlier goes first. It is when it was added, unless it was moved.
    queued_at: datetime
    assignee: str | None = None
    paths: list[str] = []
    author: str
    author_session: str | None = None
    details: str = ""
    # What a holder last noted.
    note: str = ""
    # Who last had it without finishing it, and how their claim ended.
    previous_holder: str | None = None
    previous_end: str | None = None
    closed_by: str | None = None
    outcome: str = ""
    node: str
    created_at: datetime
    updated_at: datetime
