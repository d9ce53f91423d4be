from datetime import datetime
from typing import Literal

from council_node.base.model import Model, Result
from council_node.rooms.messages.model import Reference
from council_node.rooms.model import Visibility

NoteKind = Literal["memory", "decision", "task", "opinion"]
NoteStatus = Literal[
    "proposed", "accepted", "confirmed", "rejected", "open", "in_progress", "blocked", "done", "cancelled"
]
LinkKind = Literal["directory", "conversation", "record", "project", "room"]
LinkStatus = Literal["auto", "confirmed", "rejected"]

# A note in one of these states asks nothing more of anybody.
SETTLED = ("rejected", "done", "cancelled")


class Proposal(Model):
    """To share a private matter. It waits for a person, unless one has declined it."""

    author: str
    reason: str
    created_at: datetime
    declined: bool = False


class Matter(Model):
    # Its room's id and uid.
    id: str
    uid: str
    name: str
    node: str
    node_id: str
    visibility: Visibility
    aliases: list[str] = []
    keywords: list[str] = []
    description: str = ""
    note_count: int = 0
    updated_at: datetime
    proposal: Proposal | None = None
    # In a list or a brief: the nodes whose public matter has this one's name, and cannot be reached from here.
    hides: list[str] = []


class Note(Reference):
    seq: int
    # `message` for what was posted to the matter's room with another tool.
    kind: NoteKind | Literal["message"]
    topic: str
    body: str
    # Whether `body` is only the beginning. get_messages has the rest.
    clipped: bool = False
    status: NoteStatus
    author: str
    session: str | None = None
    verified: bool
    created_at: datetime
    evidence: list[str] = []
    reply_to: str | None = None
    # The id of its author's next state of it or, for a task, of the note that closed it.
    replaced_by: str | None = None
    # Who wrote that, if it closed this task.
    closed_by: str | None = None


class Copy(Model):
    """A record as a note cites it. It says nothing of the conversation that it came from."""

    record_id: str
    agent: str
    role: str
    created_at: datetime
    # The characters of the record, which may be more than `text` has.
    length: int
    text: str


class Link(Model):
    kind: LinkKind
    target: str
    status: LinkStatus
    reason: str


class Relation(Model):
    name: str
    reason: str


class LinkedConversation(Model):
    id: str
    agent: str
    title: str
    directory: str | None
    updated_at: datetime
    status: LinkStatus
    reason: str
    # The last thing said in it, and that record's id.
    last_words: str = ""
    last_record: str | None = None


class Disagreement(Model):
    topic: str
    notes: list[Note]


class Brief(Result):
    """Without a `matter`, `candidates` are those that the words may mean."""

    matter: Matter | None = None
    candidates: list[Matter] = []
    decisions: list[Note] = []
    open_tasks: list[Note] = []
    # The note that ended each, the latest first.
    closed_tasks: list[Note] = []
    disagreements: list[Disagreement] = []
    # Opinions that nobody has contradicted.
    opinions: list[Note] = []
    memories: list[Note] = []
    conversations: list[LinkedConversation] = []
    links: list[Link] = []
    related: list[Relation] = []
    # The ids that the notes above cite.
    evidence: list[str] = []
    # How many more there are of each list above that was cut.
    omitted: dict[str, int] = {}
