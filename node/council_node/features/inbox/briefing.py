"""The reader's mail, for its briefing. Showing it there acknowledges nothing, and takes it from no sibling."""

from collections.abc import Iterator

from council_node.core.keys.model import name_key
from council_node.core.transaction import Reading
from council_node.features.brief.decisions import superseded
from council_node.features.brief.model import BriefEntry, Order, opening
from council_node.features.brief.sources import Asked, Found, Source
from council_node.features.inbox.items import load
from council_node.features.inbox.model import InboxItem
from council_node.features.inbox.offers import unassigned_mail
from council_node.features.inbox.returns import returned_to
from council_node.features.inbox.table import waiting_mail
from council_node.rooms.messages.table import HANDLE_LENGTH


def own_mail(tx: Reading, asked: Asked) -> Iterator[Found]:
    own, reader = waiting_mail(tx, name_key(asked.agent))
    return _newest_first(tx, asked, own, [reader])


def mail_for_any_session(tx: Reading, asked: Asked) -> Iterator[Found]:
    if asked.session and not asked.session.headless:
        where = unassigned_mail(tx, asked.session)
        query = f"""SELECT d.lineage, d.reason, d.created_at AS arrived_at
                    FROM deliveries d CROSS JOIN rooms r ON r.uid = d.room_uid WHERE {where}"""
        yield from _newest_first(tx, asked, query, where.parameters)


def returned_posts(tx: Reading, asked: Asked) -> Iterator[Found]:
    """Their rooms may be gone, so they belong to no project."""
    for waiting in returned_to(tx, name_key(asked.agent)).waiting:
        if not asked.room or asked.room.id == waiting.item.room_id:
            yield Order(waiting.seq), _entry(waiting.item, "your post, not delivered")


def _newest_first(tx: Reading, asked: Asked, mail: str, parameters: list[str]) -> Iterator[Found]:
    rooms = asked.rooms(tx)
    for lineage, reason, arrived_at, seq in tx.db.execute(
        # A seq breaks ties, since a rowid differs on a mirror.
        f"""SELECT lineage, reason, arrived_at, (SELECT seq FROM messages m WHERE m.id = mail.lineage) AS seq
            FROM ({mail} AND {rooms}) mail WHERE arrived_at <= ? ORDER BY arrived_at DESC, seq DESC, lineage""",
        [*parameters, *rooms.parameters, asked.until],
    ):
        if waiting := load(tx, lineage, reason, in_turn=False):
            is_old = tx.value(f"SELECT {superseded(tx)} FROM messages m WHERE id = ?", (lineage,))
            item = waiting.item.model_copy(update={"text": ""}) if is_old else waiting.item
            yield (
                Order(-arrived_at, -seq, lineage[:HANDLE_LENGTH]),
                _entry(item, "superseded" if is_old else ""),
            )


def _entry(item: InboxItem, state: str) -> BriefEntry:
    return BriefEntry(
        kind=item.reason,
        id=item.handle,
        room_id=item.room_id,
        who=item.who,
        at=item.created_at,
        state=state,
        text=opening(item.text),
        advice="Read and acknowledge it with check_inbox.",
    )


BRIEF_SOURCES = [
    Source("mail", returned_posts, personal=True),
    Source("mail", own_mail, group=1, personal=True),
    Source("mail", mail_for_any_session, group=1, personal=True),
]
