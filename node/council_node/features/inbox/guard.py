"""The loop guard: agents may wake each other only so many times before a person has to speak."""

from council_node.core.transaction import Writing
from council_node.rooms.hooks import kind_of
from council_node.rooms.table import RoomRow, change_room, drop_tags, tags_of

# The flag on a room in which the guard has kept a post from waking someone.
NEEDS_PERSON = "needs-person"


def silences(tx: Writing, room: RoomRow, *, waking: bool, by_person: bool) -> bool:
    """Count a post, and return whether it must wake nobody. `waking` says whether it otherwise would."""
    status, limit, streak = tx.rows(
        "SELECT status, wake_limit, wake_streak FROM rooms WHERE uid = ?", (room.uid,)
    )[0]
    paused: bool = status == "paused"
    if by_person:
        _start_over(tx, room)
        return paused
    guarded = limit > 0 and kind_of(tx, room).limits_wakes
    if paused or (guarded and streak >= limit):
        if waking and NEEDS_PERSON not in (tags := tags_of(tx, room)):
            change_room(tx, room, tags=[*tags, NEEDS_PERSON], stopped_at=tx.now)
        return True
    if waking and guarded:
        tx.execute("UPDATE rooms SET wake_streak = wake_streak + 1 WHERE uid = ?", (room.uid,))
    return False


def lets_resume(tx: Writing, room: RoomRow) -> bool:
    """Whether making a room active is a go-ahead. An agent's counts as a post, so it cannot pause its way past."""
    if tx.caller.person:
        _start_over(tx, room)
        return True
    if room.status != "paused" or not tx.row("SELECT 1 FROM held_back WHERE room_uid = ?", (room.uid,)):
        return False
    if silences(tx, room, waking=True, by_person=False):
        return False
    drop_tags(tx, room, {NEEDS_PERSON})
    return True


def _start_over(tx: Writing, room: RoomRow) -> None:
    tx.execute("UPDATE rooms SET wake_streak = 0 WHERE uid = ?", (room.uid,))
    drop_tags(tx, room, {NEEDS_PERSON})
