"""What an owner does on learning that another node has taken over one of its rooms."""

from typing import NamedTuple

from council_node.base.errors import Conflict
from council_node.core.audit import table as audit
from council_node.core.caller import SYSTEM
from council_node.core.transaction import Reading, Writing
from council_node.replication.generations import former_generations, generation_of
from council_node.replication.ownership.adoptions import ADOPTIONS, Adoption
from council_node.replication.ownership.divergence import Divergence
from council_node.replication.ownership.epochs import OwnerEpoch
from council_node.replication.ownership.staged_rows import give_up
from council_node.rooms.decisions import DELETED_ROOMS
from council_node.rooms.fences import Fence, lower_fence, raise_fence
from council_node.rooms.messages.append import append
from council_node.rooms.messages.draft import Draft
from council_node.rooms.privacy import make_private
from council_node.rooms.table import RELISTED, RoomRow, require_room_by_uid

EVERY_SEQ = 2**62
KEPT_NOTICE = (
    "This room went on at another node while this one was away, and was deleted there, or made private "
    "where this node cannot reach it. What this node had is kept here as a private room."
)


class OwnedRoom(NamedTuple):
    """A room of this node, and what the database knows of other nodes' claims to it."""

    uid: str
    id: str
    owner_epoch: OwnerEpoch
    # The receiver of an unfinished transfer.
    offered: OwnerEpoch | None
    # Whom it is already stepping down for.
    yielding_to: OwnerEpoch | None
    adoptions: list[Adoption]

    @property
    def rivals(self) -> list[OwnerEpoch]:
        return [*(OwnerEpoch(it.epoch, it.heir) for it in self.adoptions), *filter(None, [self.yielding_to])]


class Backlog(NamedTuple):
    """What is to be replayed."""

    divergence: Divergence
    close_to_strangers: bool
    make_private: bool
    # The data format of the copy that the room went on from, if this node is to drop its own rows.
    copied_format: int | None = None


def owned_rooms(tx: Reading) -> list[OwnedRoom]:
    adoptions: dict[str, list[Adoption]] = {}
    for adoption in ADOPTIONS.select(tx):
        adoptions.setdefault(adoption.uid, []).append(adoption)
    found = []
    for uid, name, epoch, next_owner, next_epoch, attempt in tx.rows(
        "SELECT uid, r.id, r.epoch, f.heir, f.epoch, f.attempt FROM rooms r LEFT JOIN fences f USING (uid)"
    ):
        fence = OwnerEpoch(next_epoch, next_owner) if next_owner else None
        offered, yielding_to = (fence, None) if attempt else (None, fence)
        found.append(
            OwnedRoom(uid, name, OwnerEpoch(epoch, tx.node.id), offered, yielding_to, adoptions.get(uid, []))
        )
    return found


def undone_deletions(tx: Reading) -> dict[str, tuple[int, str]]:
    """By uid, when and by whom each room was deleted here that another node has adopted."""
    adopted = [it.uid for it in ADOPTIONS.select(tx) if it.former == tx.node.id]
    deleted = DELETED_ROOMS.all(tx) if adopted else {}
    return {
        uid: (int(deleted[uid]), audit.name_behind(tx, "delete_room", int(deleted[uid])))
        for uid in adopted
        if deleted.get(uid)
    }


def stop_writes(tx: Writing, owned: OwnedRoom, successor: OwnerEpoch) -> Backlog:
    """Stop taking writes. A private room goes on taking them, since none of them would be replayed."""
    room = _unchanged(tx, owned)
    adoption = next((it for it in owned.adoptions if it.former == tx.node.id), None)
    since = _last_shared_position(tx, adoption)
    is_open = tx.value("SELECT anonymous_read FROM rooms WHERE uid = ?", (room.uid,))
    closed = bool(adoption and adoption.anonymous_read and not is_open)
    if room.visibility == "public":
        raise_fence(tx, Fence(room.uid, successor.node, successor.epoch))
        copied = adoption.format if adoption else None
        return Backlog(
            Divergence(room.uid, since, EVERY_SEQ), closed, make_private=False, copied_format=copied
        )
    went = tx.row("SELECT seq, position FROM went_private WHERE uid = ? AND NOT settled", (room.uid,))
    if went is None:
        return Backlog(Divergence(room.uid, since, 0), close_to_strangers=False, make_private=False)
    # A backup may be from before the room was published.
    is_news = since is None or went["position"] >= since
    return Backlog(Divergence(room.uid, since, went["seq"]), closed, make_private=is_news)


def withdraw(tx: Writing, owned: OwnedRoom, backlog: Backlog, successor: OwnerEpoch) -> None:
    """Once the successor has everything. A private room stays, with what may not leave this node."""
    room = _unchanged(tx, owned)
    was_public = backlog.divergence.until == EVERY_SEQ
    if not was_public and room.visibility == "private":
        _settle(tx, room, successor)
    elif was_public and tx.row("SELECT 1 FROM fences WHERE uid = ? AND attempt IS NULL", (room.uid,)):
        give_up(tx, room.uid)
    else:
        raise Conflict(f"Room {room.id!r} changed while it was being handed over.")


def keep_privately(tx: Writing, owned: OwnedRoom, successor: OwnerEpoch) -> None:
    """With nobody to replay to, nothing is dropped, and nothing is published again."""
    room = _unchanged(tx, owned)
    lower_fence(tx, room.uid)
    if room.visibility == "public":
        make_private(tx, room)
        append(tx, room, Draft(str(SYSTEM.name), KEPT_NOTICE, relayed=True))
    _settle(tx, room, successor)


def reclaim(tx: Writing, owned: OwnedRoom, rival: OwnerEpoch) -> None:
    """Go on under a higher epoch than the rival's. No seq changes its meaning, so cursors hold."""
    _raise_epoch(tx, _unchanged(tx, owned), rival)


def _settle(tx: Writing, room: RoomRow, successor: OwnerEpoch) -> None:
    tx.execute("UPDATE went_private SET settled = 1 WHERE uid = ?", (room.uid,))
    _raise_epoch(tx, room, successor)


def _raise_epoch(tx: Writing, room: RoomRow, rival: OwnerEpoch) -> None:
    lower_fence(tx, room.uid)
    tx.execute(
        "UPDATE rooms SET transfers = transfers + ?1 - epoch, epoch = ?1, epoch_node = ?2 WHERE uid = ?3",
        (rival.epoch + 1, tx.node.id, room.uid),
    )
    tx.emit(RELISTED, room.uid)


def _unchanged(tx: Reading, owned: OwnedRoom) -> RoomRow:
    room = require_room_by_uid(tx, owned.uid)
    if room.epoch != owned.owner_epoch.epoch:
        raise Conflict(f"Room {room.id!r} has entered another epoch.")
    return room


def _last_shared_position(tx: Reading, adoption: Adoption | None) -> int | None:
    if adoption and adoption.life == generation_of(tx.db):
        return adoption.position
    shared = former_generations(tx.db)
    if adoption and adoption.life in shared:
        return min(adoption.position, shared[adoption.life])
    return max(shared.values(), default=None)
