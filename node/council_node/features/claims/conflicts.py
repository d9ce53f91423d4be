"""What is in the way of a wanted claim, and how much of that its caller is told."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from council_node.base import clock
from council_node.base.errors import Conflict
from council_node.base.model import Model
from council_node.core.caller import Caller
from council_node.core.feed.model import RoomLabel
from council_node.core.keys.model import name_key
from council_node.core.transaction import Reading, Where
from council_node.core.visibility import Sight
from council_node.features.claims.model import HeldClaim
from council_node.features.claims.overlap import Comparer, fixed_start
from council_node.features.claims.table import StoredClaim, in_repository, open_claims
from council_node.rooms.table import RoomRow


class Hold(Model):
    """A claim, with what decides who may be told of it."""

    claim: HeldClaim
    room: RoomLabel
    # False while its arbiter is being asked. It keeps others out meanwhile, but must not be shown as held.
    confirmed: bool = True

    def paths_only(self) -> "Hold":
        return self.model_copy(update={"claim": self.claim.model_copy(update={"note": "", "task": None})})


class ClaimConflict(NamedTuple):
    hold: Hold
    # The wanted path, and the held one that it overlaps. None if it is the task that is held.
    paths: tuple[str, str] | None

    def refusal(self, caller: Caller, room_id: str) -> Conflict:
        """Its `holder` field marks it as a refusal that waiting can end."""
        held = self.hold.claim
        ours, theirs = self.paths or (None, None)
        if not Sight(caller).sees(self.hold.room):
            return Conflict(
                f"{ours!r} is claimed in a room that this key does not reach. Nothing was claimed. "
                "Take other work, or pass wait_seconds.",
                holder=None,
            )
        subject = repr(theirs) if self.paths else f"the task {held.task!r}"
        subject += "" if held.room_id == room_id else f" in room {held.room_id!r}"
        subject += "" if ours == theirs else f", which overlaps {ours!r},"
        seconds = -((clock.now() - clock.to_stored(held.expires_at)) // clock.SECOND)
        return Conflict(
            f"{held.who!r} {'holds' if self.hold.confirmed else 'was first to ask for'} {subject} until "
            f"{held.expires_at:%Y-%m-%d %H:%M:%S} UTC ({seconds:,} s from now), by claim {held.short_id}. "
            "Nothing was claimed. Take other work, mention the holder, or pass wait_seconds.",
            holder=held.holder,
            session=held.session,
            claim_id=held.claim_id,
            room_id=held.room_id,
            expires_at=held.model_dump(mode="json")["expires_at"],
        )


class Holds:
    """Some claims, indexed so that many candidates can be tested against them."""

    def __init__(self, holds: Iterable[Hold]) -> None:
        self._by_task: defaultdict[str, list[Hold]] = defaultdict(list)
        # By the folders that a path spells out before any wildcard, and by each shorter run of them.
        self._at: defaultdict[tuple[str, ...], list[tuple[str, Hold]]] = defaultdict(list)
        self._below: defaultdict[tuple[str, ...], list[tuple[str, Hold]]] = defaultdict(list)
        for hold in holds:
            if hold.claim.task:
                self._by_task[name_key(hold.claim.task)].append(hold)
            for path in hold.claim.paths:
                start = fixed_start(path)
                self._at[start].append((path, hold))
                for length in range(len(start)):
                    self._below[start[:length]].append((path, hold))

    def in_way_of(self, wanted: HeldClaim, room_uid: str) -> Iterator[ClaimConflict]:
        """A holder is never in its own way. A task's name counts only within its room."""
        for hold in self._by_task.get(name_key(wanted.task), ()) if wanted.task else ():
            if hold.room.uid == room_uid and not is_held_by(hold.claim, wanted.holder, wanted.session_id):
                yield ClaimConflict(hold, None)
        yield from self.overlapping(wanted.paths, wanted.repo, room_uid, wanted.holder, wanted.session_id)

    def overlapping(
        self,
        paths: Sequence[str],
        repo: str | None,
        room_uid: str | None,
        agent: str,
        session_id: str | None,
        *,
        files: bool = False,
    ) -> Iterator[ClaimConflict]:
        """Other holders' claims on these normalised paths. Raises TooLarge if they take too long to compare."""
        comparer = Comparer()
        for ours in paths:
            start = fixed_start(ours)
            above = (it for length in range(len(start) + 1) for it in self._at.get(start[:length], ()))
            for theirs, hold in (*above, *self._below.get(start, ())):
                held = hold.claim
                same_files = held.repo == repo if held.repo and repo else hold.room.uid == room_uid
                if (
                    same_files
                    and not is_held_by(held, agent, session_id)
                    and comparer.overlap(ours, theirs, is_file=files)
                ):
                    yield ClaimConflict(hold, (ours, theirs))


def holds_around(tx: Reading, now: int, room: RoomRow, repo: str | None) -> Holds:
    """What this node knows to be in the way of a claim in the room."""
    return Holds(holds_of(claims_in(tx, now, room) + claims_beside(tx, now, room, repo)))


def claims_in(tx: Reading, now: int, room: RoomRow) -> list[StoredClaim]:
    return open_claims(tx, now, Where.of("c.room_uid = ?", room.uid))


def claims_beside(tx: Reading, now: int, room: RoomRow, repo: str | None) -> list[StoredClaim]:
    """The repository's, in this node's other rooms. No private one counts against a call from a peer."""
    if not repo:
        return []
    elsewhere = in_repository(repo)
    elsewhere.add("c.room_uid != ?", room.uid)
    if tx.caller.via_peer:
        elsewhere.add("r.visibility = 'public'")
    return open_claims(tx.as_system(), now, elsewhere)


def holds_of(claims: Iterable[StoredClaim]) -> Iterator[Hold]:
    for stored in claims:
        if stored.confirmed:
            yield Hold(claim=stored.claim, room=stored.room)
        if stored.pending:
            yield Hold(claim=stored.pending, room=stored.room, confirmed=False)


def same_name(one: str | None, other: str | None) -> bool:
    return one is not None and other is not None and name_key(one) == name_key(other)


def is_held_by(claim: HeldClaim, agent: str, session_id: str | None) -> bool:
    """Each session of an agent is a holder of its own, and so is the agent without one."""
    return claim.session_id == session_id and same_name(claim.holder, agent)
