"""What a mirror and an owner say to each other. The mirror asks for a plan, then pulls until that is outdated."""

from typing import Protocol

from council_node.base.model import Model
from council_node.core.arguments import Arguments
from council_node.replication.mirrors.model import Mark
from council_node.replication.rows.model import Bookmark, Changes, SnapshotPage
from council_node.store.formats import FIRST_FORMAT


class Offer(Arguments):
    # The id of a node that has rooms for this one to mirror.
    owner: str


class AskPlan(Arguments):
    # The id of the node that asks.
    mirror: str
    mark: Mark = Mark()
    # The uids of the rooms that it has anything of, and of those that are complete and keep up.
    held: list[str] = []
    whole: list[str] = []


class Plan(Model):
    id: str
    owner_name: str
    # The end of the owner's log.
    mark: Mark
    former_lives: dict[str, int] = {}
    follow: list[str] = []
    # Held rooms that are deleted, private or moved, and held rooms that other mirrors now have.
    gone: list[str] = []
    spare: list[str] = []
    # The data format in which rows will come: the owner's or the mirror's, whichever is earlier.
    format: int = FIRST_FORMAT


class Pull(Arguments):
    mirror: str
    plan: str
    # It acknowledges everything up to here.
    position: int
    # Rooms that need a snapshot. The bookmark is the first one's.
    fetch: list[str] = []
    bookmark: Bookmark | None = None


class Page(Model):
    uid: str
    snapshot: SnapshotPage
    # On a first page: the ranges of sequence numbers that hold no message.
    gaps: list[tuple[int, int]] = []


class News(Model):
    """All read at one moment."""

    changes: Changes
    # The time of the event at the changes' position, and the time up to which they are all there is.
    stamp: int
    as_of: int
    pages: list[Page] = []
    # The log no longer reaches back to the pull's position, so every room needs a snapshot.
    fell_behind: bool = False

    @property
    def is_empty(self) -> bool:
        changes = self.changes
        return not (changes.parts or changes.withdrawn or changes.afresh or self.pages or self.fell_behind)


class Pulled(Model):
    # None if the plan is outdated.
    news: News | None = None


class AskRemovals(Arguments):
    uids: list[str]
    since: int


class Removal(Model):
    uid: str
    gaps: list[tuple[int, int]] = []
    # Each message's id, when it was retracted and by whom.
    retracted: list[tuple[str, int, str | None]] = []


class Removals(Model):
    rooms: list[Removal] = []


class AskSpare(Arguments):
    uids: list[str]


class Spare(Model):
    uids: list[str] = []


class Mirrored(Protocol):
    """The owner's side of mirroring, which knows the mesh."""

    async def plan(self, asked: AskPlan) -> Plan: ...

    async def pull(self, asked: Pull) -> Pulled: ...

    async def spare(self, asked: AskSpare) -> Spare: ...
