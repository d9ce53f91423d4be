"""One owner's public rooms, at one version."""

from collections import Counter, deque
from typing import NamedTuple

from council_cluster.mesh.directory.listing import NO_VERSION, Listing, Update, Version

JOURNAL_LENGTH = 256  # Whoever is further behind gets a snapshot.


class _Step(NamedTuple):
    since: int
    until: int
    uids: tuple[str, ...]


class OwnerListings:
    def __init__(self, owner: str) -> None:
        self.owner = owner
        self.version = NO_VERSION
        self.rooms: dict[str, Listing] = {}
        self.rooms_by_project: Counter[str | None] = Counter()
        self._uids_by_name: dict[str, set[str]] = {}
        self._journal: deque[_Step] = deque(maxlen=JOURNAL_LENGTH)

    def named(self, name: str) -> list[Listing]:
        return [self.rooms[uid] for uid in self._uids_by_name.get(name, ())]

    def apply(self, update: Update) -> None:
        """Ignores old news, and a delta that builds on something we lack."""
        if update.version <= self.version:
            return
        if update.since is None:
            self.rooms.clear()
            self.rooms_by_project.clear()
            self._uids_by_name.clear()
            self._journal.clear()
        elif update.version.generation == self.version.generation and update.since <= self.version.counter:
            uids = (*update.unlisted, *(listing.uid for listing in update.listed))
            self._journal.append(_Step(self.version.counter, update.version.counter, uids))
            for uid in uids:
                self._remove(uid)
        else:
            return
        for listing in update.listed:
            self.rooms[listing.uid] = listing
            self.rooms_by_project[listing.project] += 1
            self._uids_by_name.setdefault(listing.name, set()).add(listing.uid)
        self.version = update.version

    def update_from(self, theirs: Version) -> Update:
        """What a holder of an older version needs."""
        in_journal = self._journal and self._journal[0].since <= theirs.counter
        if theirs.generation != self.version.generation or not in_journal:
            return Update(self.owner, self.version, None, tuple(self.rooms.values()))
        uids = sorted({uid for step in self._journal if step.until > theirs.counter for uid in step.uids})
        listed = tuple(self.rooms[uid] for uid in uids if uid in self.rooms)
        unlisted = tuple(uid for uid in uids if uid not in self.rooms)
        return Update(self.owner, self.version, theirs.counter, listed, unlisted)

    def _remove(self, uid: str) -> None:
        if listing := self.rooms.pop(uid, None):
            self.rooms_by_project[listing.project] -= 1
            if not self.rooms_by_project[listing.project]:
                del self.rooms_by_project[listing.project]
            self._uids_by_name[listing.name].remove(uid)
            if not self._uids_by_name[listing.name]:
                del self._uids_by_name[listing.name]
