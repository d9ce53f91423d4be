"""Ends claims when their time is up, and when their key is revoked."""

from collections.abc import Iterable
from functools import partial

from council_node.base import clock
from council_node.core.context import Context
from council_node.core.keys.model import Key
from council_node.core.keys.table import KEYS, all_keys
from council_node.core.node import UpToDate
from council_node.core.records.table import MERGED, WRITTEN
from council_node.core.transaction import Reading, Where, Writing, json_list
from council_node.features.claims import events
from council_node.features.claims.ending import PENDING_LASTS, end_overdue, finish_claim, overdue
from council_node.features.claims.table import OPEN, SETTLED, open_claims
from council_node.rooms.table import LISTING_EVENTS, find_room_by_uid
from council_node.store import Event, Store

# A timer stands still while a laptop sleeps, and a fence may be lifted, so none runs for longer than this.
LONGEST_PAUSE_SECONDS = 30.0

_OF_ROOMS_HERE = f"{OPEN} AND {SETTLED} AND c.room_uid IN (SELECT uid FROM rooms)"


class Started:
    """When this node started. Nobody is left to confirm what was asked of an arbiter before then."""

    def __init__(self) -> None:
        self.at = clock.now()


async def end_claims_when_due(ctx: Context, store: Store, started: Started, ready: UpToDate) -> None:
    while True:
        await ready.wait()
        seen = store.events.latest
        rooms, revoked, next_due = await ctx.read(partial(_due, started=started.at))
        for uid in rooms:
            await ctx.detached(ctx.caller).write(
                partial(_end_due, uid=uid, revoked=revoked, started=started.at)
            )
        pause = (
            min((next_due - clock.now()) / clock.SECOND, LONGEST_PAUSE_SECONDS)
            if next_due
            else LONGEST_PAUSE_SECONDS
        )
        if not rooms:
            await store.events.wait_for(_brings_work, seen, max(pause, 0))


def _due(tx: Reading, started: int) -> tuple[list[str], list[str], int | None]:
    """The uids of the rooms with claims to end, the revoked keys that hold any, and when the next is due."""
    used = tx.column(f"SELECT DISTINCT key_id FROM claims c WHERE {OPEN} AND key_id IS NOT NULL")
    now = clock.now()
    revoked, late = _revoked(all_keys(tx), used) if used else [], overdue(now, started)
    rooms = tx.column(
        f"""SELECT room_uid FROM claims c
            WHERE {_OF_ROOMS_HERE} AND (({late}) OR key_id IN (SELECT value FROM json_each(?)))""",
        [*late.parameters, json_list(revoked)],
    )
    next_due = tx.value(
        f"SELECT min(min(expires_at, coalesce(pending_since + ?, expires_at))) FROM claims c WHERE {_OF_ROOMS_HERE}",
        (PENDING_LASTS,),
    )
    return sorted(set(rooms)), revoked, next_due


def _end_due(tx: Writing, uid: str, revoked: list[str], started: int) -> None:
    if room := find_room_by_uid(tx, uid):
        end_overdue(tx, room, started)
        where = Where.of(
            "c.room_uid = ? AND c.key_id IN (SELECT value FROM json_each(?))", uid, json_list(revoked)
        )
        for stored in open_claims(tx, tx.now, where):
            finish_claim(tx, room, stored.claim, "key_revoked" if stored.confirmed else "undone")


def _revoked(keys: list[Key], ids: Iterable[str]) -> list[str]:
    """A rotation revokes a key and makes its successor in the same instant, and that inherits its claims."""
    by_id, by_birth = {it.id: it for it in keys}, {(it.label, it.created_at): it for it in keys}

    def has_ended(key: Key | None) -> bool:
        while key and key.revoked_at:
            successor = by_birth.get((key.label, key.revoked_at))
            if successor is None or successor.created_at <= key.created_at:
                return True
            key = successor
        return False

    return [id for id in ids if has_ended(by_id.get(id))]


def _brings_work(event: Event) -> bool:
    if event.kind in (WRITTEN, MERGED):
        return str(event.subject).startswith(f"{KEYS.name}/")
    return event.kind in (events.REQUESTED, events.TAKEN) or event.kind in LISTING_EVENTS
