"""A search of the archive and of notes: its hits, their ranking, and its page tokens."""

from datetime import datetime
from typing import Literal, NamedTuple, Self

from council_node.base import clock
from council_node.base.model import Model
from council_node.core.batches import bad_page

EXCERPT = 400
_SCORE_STEPS = 1_000_000


class Rank(NamedTuple):
    """The greatest comes first."""

    score: int
    time: int
    id: str

    @classmethod
    def of(cls, score: float, time: int, id_: str) -> Self:
        return cls(round(score * _SCORE_STEPS), max(time, 0), id_)


class Snapshot(NamedTuple):
    """The newest of what a search's first page drew on. Its later pages ignore what has come since."""

    time: int
    record: int
    vector: int
    by_meaning: bool


def page_after(snapshot: Snapshot, last: Rank) -> str:
    return ".".join([*(str(int(number)) for number in (*snapshot, last.score, last.time)), last.id])


def parse_page(page: str) -> tuple[Snapshot, Rank]:
    *numbers, id_ = page.split(".")
    if len(numbers) != len(Snapshot._fields) + 2:
        raise bad_page()
    time, record, vector, by_meaning, score, last_time = map(_number, numbers)
    return Snapshot(time, record, vector, bool(by_meaning)), Rank(score, last_time, id_)


def _number(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 18):
        raise bad_page()
    return int(text)


class ContextHit(Model):
    kind: Literal["record", "note"]
    id: str
    # From 0 to 1.
    score: float
    created_at: datetime
    # An excerpt.
    text: str
    # Who said it: a note's author, or a record's role.
    speaker: str
    # A later revision or state has taken its place.
    superseded: bool = False
    # Of a record. `offset` is where the excerpt begins, for read_record.
    offset: int | None = None
    conversation_id: str | None = None
    agent: str | None = None
    title: str | None = None
    directory: str | None = None
    # Of a note.
    matter: str | None = None
    note_kind: str | None = None
    status: str | None = None

    @property
    def rank(self) -> Rank:
        return Rank.of(self.score, clock.to_stored(self.created_at), self.id)


class PartialHits(Model):
    """What one page may take from the archive, or from one node's notes."""

    hits: list[ContextHit] = []
    # Whether anything was found, on this page or an earlier one.
    found: bool = False
    any_word: bool = False
    cut: bool = False
    behind: bool = False
