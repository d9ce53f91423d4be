"""What the directory holds and passes on."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

FIRST_EPOCH = 1


@dataclass(frozen=True)
class Listing:
    """A public room."""

    uid: str
    name: str
    epoch: int
    created_at: int  # Microseconds since 1970.
    # Empty for none. None if it came from or through a node that does not list projects.
    project: str | None = None


class Claimant(NamedTuple):
    """One of the rooms that have a name. The least of them keeps it."""

    created_at: int
    uid: str
    owner: str


class Version(NamedTuple):
    """Of one owner's listings. The generation rises with each boot, the counter with each change."""

    generation: int
    counter: int


NO_VERSION = Version(0, 0)

Digest = Mapping[str, Version]  # By owner.


@dataclass(frozen=True)
class Update:
    """Brings one owner's listings to `version`: a delta from counter `since`, or a snapshot without it."""

    owner: str
    version: Version
    since: int | None
    listed: tuple[Listing, ...]
    unlisted: tuple[str, ...] = ()  # Uids alone, so that a name that went private does not travel.


class NameTaken(Exception):
    """A peer has a public room of this name. `owner` is its node id."""

    def __init__(self, owner: str) -> None:
        super().__init__(f"The name belongs to a room on node {owner}.")
        self.owner = owner
