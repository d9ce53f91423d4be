"""Closing each stage when its time is up, or when all who are awaited have lost their keys."""

from functools import partial

from council_node.base import clock
from council_node.core.caller import SYSTEM
from council_node.core.database import Database
from council_node.core.keys.table import KEYS, all_keys
from council_node.core.node import UpToDate
from council_node.core.transaction import Reading, Where, Writing
from council_node.features.debates.proceedings import locked_out, settle
from council_node.features.debates.table import MOVED, debate_in, load_debates
from council_node.rooms.table import RELISTED
from council_node.store import Event

# A timer stands still while a laptop sleeps, so none runs for longer than this.
LONGEST_WAIT_SECONDS = 60


async def keep_deadlines(database: Database, up_to_date: UpToDate) -> None:
    while True:
        await up_to_date.wait()
        seen = database.store.events.latest
        unsettled, due_at = await database.read(SYSTEM, _survey)
        for room_uid in unsettled:
            await database.write(SYSTEM, partial(_settle, room_uid))
        wait = None if due_at is None else min((due_at - clock.now()) / clock.SECOND, LONGEST_WAIT_SECONDS)
        await database.store.events.wait_for(_changes_a_debate_or_key, seen, wait)


def _survey(tx: Reading) -> tuple[list[str], int | None]:
    """The rooms that need settling now, and the earliest deadline."""
    if not (
        running := load_debates(tx, Where("d.due_at IS NOT NULL", "r.uid NOT IN (SELECT uid FROM fences)"))
    ):
        return [], None
    keys, now = all_keys(tx), clock.now()
    unsettled = [
        debate.room.uid
        for debate in running
        if debate.progress.is_overdue(now) or locked_out(tx, debate, keys, clock.to_datetime(now))
    ]
    return unsettled, running[0].progress.due_at


def _settle(room_uid: str, tx: Writing) -> None:
    if debate := debate_in(tx, room_uid):
        settle(tx, debate)


def _changes_a_debate_or_key(event: Event) -> bool:
    return event.kind in (MOVED, RELISTED) or str(event.subject).startswith(f"{KEYS.name}/")
