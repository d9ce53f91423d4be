"""Granting or renewing a claim, inside a transaction at its room's owner."""

import uuid
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from council_node.base import clock
from council_node.base.errors import TooLarge
from council_node.core.sessions import session_of
from council_node.core.transaction import Writing
from council_node.features.claims import events
from council_node.features.claims.conflicts import (
    ClaimConflict,
    Holds,
    claims_beside,
    claims_in,
    holds_of,
    is_held_by,
    same_name,
)
from council_node.features.claims.ending import end_overdue
from council_node.features.claims.hooks import ClaimObserver, title_of
from council_node.features.claims.model import DEFAULT_SECONDS, HANDLE_LENGTH, HeldClaim
from council_node.features.claims.table import (
    MOST_CLAIMS,
    MOST_IN_REPOSITORY,
    StoredClaim,
    change_claim,
    forget_old_claims,
    store_claim,
)
from council_node.features.sessions.members import join
from council_node.rooms.table import RoomRow


class Grant(NamedTuple):
    claim: HeldClaim
    room: RoomRow
    renewed: bool
    # Whether it stands only once `confirm` has asked the repository's arbiter.
    pending: bool
    # The paths that its holder did not hold before.
    added: Sequence[str] = ()
    title: str | None = None


def wanted_claim(
    tx: Writing,
    room: RoomRow,
    author: str,
    *,
    task: str | None = None,
    paths: Sequence[str] = (),
    repo: str | None = None,
    note: str = "",
    ttl_seconds: int | None = None,
) -> HeldClaim:
    """`paths` and `repo` must be normalised. With no `ttl_seconds`, a session's work renews it."""
    session, claim_id = session_of(tx.caller, author), str(uuid.uuid4())
    return HeldClaim(
        claim_id=claim_id,
        handle=claim_id[:HANDLE_LENGTH],
        room_id=room.id,
        holder=author,
        session=session.name if session else None,
        session_id=session.id if session else None,
        task=task,
        paths=list(paths),
        repo=repo,
        note=note,
        expires_at=clock.to_datetime(tx.now + (ttl_seconds or DEFAULT_SECONDS) * clock.SECOND),
        auto_renew=session is not None and not ttl_seconds,
    )


def grant(tx: Writing, room: RoomRow, wanted: HeldClaim) -> Grant | ClaimConflict:
    """After the commit, pass a `Grant` to `confirm` before telling anyone of it."""
    end_overdue(tx, room)
    for observer in tx.hooks(ClaimObserver):
        wanted = observer.admit(tx, room, wanted)
    in_room = claims_in(tx, tx.now, room)
    if earlier := _renewed_by(wanted, in_room):
        wanted = _renewal(earlier.claim, wanted)
    around = in_room + claims_beside(tx, tx.now, room, wanted.repo)
    held = earlier.claim if earlier and earlier.confirmed else None
    added = _added_paths(wanted, held)
    # What it holds already is not judged again: after a clash, neither holder could renew.
    judged = wanted.model_copy(update={"paths": added})
    if conflict := next(Holds(holds_of(around)).in_way_of(judged, room.uid), None):
        return conflict
    if not earlier:
        _require_space(room, wanted, in_room, around)
    join(tx, room.uid, wanted.holder)

    pending = bool(added and wanted.repo and room.visibility == "public")
    if held and pending:
        change_claim(tx, held, pending_since=tx.now, proposal=wanted.model_dump_json())
    elif held:
        store_renewal(tx, room, held, wanted)
    else:
        store_claim(tx, room, wanted, pending=pending)
        forget_old_claims(tx, room)
    tx.emit(events.REQUESTED if pending else events.TAKEN, room.uid, wanted.claim_id)
    if not earlier:
        for observer in tx.hooks(ClaimObserver):
            observer.granted(tx, room, wanted)
    title = title_of(tx, room.uid, wanted)
    return Grant(wanted, room, renewed=held is not None, pending=pending, added=added, title=title)


def store_renewal(tx: Writing, room: RoomRow, held: HeldClaim, renewal: HeldClaim) -> None:
    store_claim(tx, room, renewal)
    if _added_paths(held, renewal):
        tx.emit(events.NARROWED, room.uid, held.claim_id)
    for observer in tx.hooks(ClaimObserver):
        observer.renewed(tx, room, renewal)


def _renewed_by(wanted: HeldClaim, claims: Iterable[StoredClaim]) -> StoredClaim | None:
    """The holder's claim on the same task or, if none is named, on the same paths."""
    for stored in claims:
        claim = stored.claim
        if wanted.task:
            same = same_name(claim.task, wanted.task)
        else:
            same = set(claim.paths) == set(wanted.paths) and len({claim.repo, wanted.repo} - {None}) < 2
        if same and is_held_by(claim, wanted.holder, wanted.session_id):
            return stored
    return None


def _renewal(earlier: HeldClaim, wanted: HeldClaim) -> HeldClaim:
    given = {name: value for name in ("paths", "repo", "note") if (value := getattr(wanted, name))}
    always = {name: getattr(wanted, name) for name in ("expires_at", "session", "auto_renew")}
    return earlier.model_copy(update=given | always)


def _added_paths(wanted: HeldClaim, held: HeldClaim | None) -> list[str]:
    return [it for it in wanted.paths if not held or held.repo != wanted.repo or it not in held.paths]


def _require_space(
    room: RoomRow, wanted: HeldClaim, in_room: Sequence[StoredClaim], around: Sequence[StoredClaim]
) -> None:
    if len(in_room) >= MOST_CLAIMS:
        raise TooLarge(f"Room {room.id!r} has {MOST_CLAIMS} claims, which is the limit. Release some.")
    if wanted.repo and sum(it.claim.repo == wanted.repo for it in around) >= MOST_IN_REPOSITORY:
        raise TooLarge(
            f"{wanted.repo!r} has {MOST_IN_REPOSITORY:,} claims on one node, which is the limit. Release some."
        )
