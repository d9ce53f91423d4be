"""The messages that pass between the node and its sync worker."""

import pickle
import struct
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import NamedTuple

from council_node.features.conversations.formats.model import Agent, Entry, Facts, Role
from council_node.features.conversations.words import record_words

FRAME_LENGTH = struct.Struct("!Q")
_YEAR_9999_MS = 253_370_764_800_000


class Cursor(NamedTuple):
    """How far a log has been read."""

    # Empty while there may be more to read.
    fingerprint: str = ""
    offset: int = 0
    prefix_hash: str = ""
    state: str | None = None
    bad_lines: int = 0
    problem: str | None = None
    conversation_id: str | None = None


class LogFile(NamedTuple):
    agent: Agent
    path: bytes
    fingerprint: str
    size: int


class Record(NamedTuple):
    id: str
    position: str
    role: Role
    text: str
    words: str
    created_at: int

    @property
    def weight(self) -> int:
        """What storing it costs, in characters to index."""
        return 200 + len(self.words) + len(self.text) // 4


@dataclass(slots=True)
class Excerpt:
    """A stretch of one conversation, ready to be stored."""

    id: str
    agent: Agent
    facts: Facts
    records: list[Record]


class Piece(NamedTuple):
    """Stored in one transaction, so that a cursor is never ahead of its records."""

    file: LogFile
    excerpt: Excerpt | None
    cursor: Cursor | None
    ends_file: bool = False

    @property
    def weight(self) -> int:
        return 1000 + sum(record.weight for record in self.excerpt.records) if self.excerpt else 200


def frame(message: object) -> bytes:
    packed = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return FRAME_LENGTH.pack(len(packed)) + packed


def conversation_id(agent: str, native_id: str) -> str:
    return "c_" + _digest(f"{agent}\0{native_id}")[:16]


def stored_time(milliseconds: int | None) -> int | None:
    """None for what cannot be a date."""
    return milliseconds * 1000 if milliseconds and 0 < milliseconds < _YEAR_9999_MS else None


def record_of(conversation: str, entry: Entry, default_time: int) -> Record:
    position, text = entry.position, entry.text
    # A conversation's ids begin alike, so that a batch of them changes few pages of the index.
    record_id = f"r_{conversation[2:6]}" + _digest(f"{conversation}\0{position}\0{entry.role}\0{text}")[:14]
    created_at = stored_time(entry.at) or default_time
    return Record(record_id, position, entry.role, text, record_words(entry.role, text), created_at)


def excerpt_of(agent: Agent, facts: Facts, records: list[Record]) -> Excerpt:
    return Excerpt(conversation_id(agent, facts.native_id), agent, replace(facts), records)


def _digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()
