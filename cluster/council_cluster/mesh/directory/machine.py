"""Every owner's listings. Only the owner changes them, and any node can pass them on."""

from collections.abc import Callable, Iterable, Mapping

from council_cluster.mesh.directory.listing import (
    FIRST_EPOCH,
    NO_VERSION,
    Claimant,
    Digest,
    Listing,
    Update,
    Version,
)
from council_cluster.mesh.directory.owner_listings import OwnerListings


class Directory:
    def __init__(self, node_id: str) -> None:
        self.own = OwnerListings(node_id)
        self._by_owner = {node_id: self.own}
        self._watchers: list[Callable[[Iterable[str]], None]] = []

    def watch(self, watcher: Callable[[Iterable[str]], None]) -> None:
        """Call it now with our own names, and after each change with the names that it listed."""
        self._watchers.append(watcher)
        watcher([listing.name for listing in self.own.rooms.values()])

    def begin_generation(self, generation: int) -> None:
        """Makes every peer replace what it has of ours with a snapshot."""
        self.own.apply(Update(self.own.owner, Version(generation, 0), None, tuple(self.own.rooms.values())))

    def publish(self, changes: Mapping[str, Listing | None]) -> Update | None:
        """Change our own listings. Returns the delta, or None if nothing changed."""
        changed = {uid: listing for uid, listing in changes.items() if self.own.rooms.get(uid) != listing}
        if not changed:
            return None
        generation, counter = self.own.version
        update = Update(
            owner=self.own.owner,
            version=Version(generation, counter + 1),
            since=counter,
            listed=tuple(listing for listing in changed.values() if listing),
            unlisted=tuple(uid for uid, listing in changed.items() if listing is None),
        )
        self._apply(self.own, update)
        return update

    def concerns_everyone(self, changes: Mapping[str, Listing | None]) -> bool:
        """Whether a peer that has yet to hear of these changes to our listings could answer wrongly.

        It would look a new room up with the keepers of its name. But it would not ask us about a new project.
        """
        return any(
            listing is None
            or uid in self.own.rooms
            or listing.epoch > FIRST_EPOCH
            or (listing.project and not self.own.rooms_by_project[listing.project])
            for uid, listing in changes.items()
            if self.own.rooms.get(uid) != listing
        )

    def merge(self, digest: Digest, updates: Iterable[Update]) -> None:
        """Take in what a peer sent."""
        believed = digest.get(self.own.owner, NO_VERSION)
        if believed > self.own.version:
            # We were restored, and our clock is behind. An earlier run may have taken the very next number
            # for other rooms, so the step depends on when this one began.
            self.begin_generation(believed.generation + 1 + self.own.version.generation % 1000)
        for update in updates:
            if update.owner != self.own.owner:
                self._apply(self._by_owner.setdefault(update.owner, OwnerListings(update.owner)), update)

    def drop(self, owner: str) -> None:
        self._by_owner.pop(owner, None)

    def listed_by(self, owner: str) -> Mapping[str, Listing]:
        """By uid. It may have lost some of them: see `holder_of`."""
        return self._by_owner[owner].rooms if owner in self._by_owner else {}

    def version_of(self, owner: str) -> Version:
        return self._by_owner[owner].version if owner in self._by_owner else NO_VERSION

    def lacks_project(self, owner: str, project: str, as_of: Version) -> bool:
        """Whether we are sure, from that version of its listings or a later one, that it has no such room."""
        if (held := self.version_of(owner)) == NO_VERSION or held < as_of:
            return False
        rooms = self._by_owner[owner].rooms_by_project
        return not (rooms[project] or rooms[None])

    def digest(self) -> dict[str, Version]:
        return {owner: listings.version for owner, listings in self._by_owner.items()}

    def updates_for(self, digest: Digest) -> list[Update]:
        return [
            listings.update_from(theirs)
            for owner, listings in self._by_owner.items()
            if listings.version > (theirs := digest.get(owner, NO_VERSION))
        ]

    def owner_of(self, name: str) -> str | None:
        """The peer that lists a name. If a partition left several, the one with the oldest room."""
        return next((it.owner for it in self.claimants(name) if it.owner != self.own.owner), None)

    def lists_peer_rooms(self) -> bool:
        return any(listings.rooms for listings in self._by_owner.values() if listings is not self.own)

    def claimants(self, name: str) -> list[Claimant]:
        """Every room of this name, ours included, the oldest first."""
        return sorted(
            Claimant(listing.created_at, listing.uid, owner)
            for owner, listings in self._by_owner.items()
            for listing in listings.named(name)
            if self.holder_of(listing.uid) == owner
        )

    def holder_of(self, uid: str) -> str | None:
        """A room that moved may still be listed by its old owner, under a lower epoch."""
        holders = [(it.rooms[uid].epoch, it.owner) for it in self._by_owner.values() if uid in it.rooms]
        return max(holders)[1] if holders else None

    def name_of(self, uid: str) -> str | None:
        """What a room's holder calls it."""
        holder = self.holder_of(uid)
        return self._by_owner[holder].rooms[uid].name if holder else None

    def _apply(self, listings: OwnerListings, update: Update) -> None:
        before = listings.version
        listings.apply(update)
        for watcher in self._watchers if listings.version != before else ():
            watcher([listing.name for listing in update.listed])
