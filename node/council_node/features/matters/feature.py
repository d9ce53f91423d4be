"""How matters join in with rooms, keys, restores and the archive of conversations."""

from council_node.core.context import Context
from council_node.core.decisions import Carrier, Source
from council_node.core.feature import Feature
from council_node.core.purges import Eraser
from council_node.core.transaction import Writing
from council_node.core.visibility import Condition
from council_node.features.conversations.hooks import ArchiveObserver
from council_node.features.matters.briefing import BRIEF_SOURCES
from council_node.features.matters.locating import locate
from council_node.features.matters.memory_sources import refresh_memory_sources
from council_node.features.matters.merges import MERGES
from council_node.features.matters.operations.citations import learn_of_citations
from council_node.features.matters.purging import erase_purged_copies, forget_conversation
from council_node.features.matters.room_kind import MATTER_PREFIX, MatterRoom
from council_node.features.matters.transfers import MatterTransfers
from council_node.rooms.hooks import LocatedRoom, RoomLocator

# A public matter shares its notes and what they cite, not the conversations that it is linked to.
VISIBLE_LINKS = Condition("matter_links", lambda sight, _: "1" if sight.sees_whole_node else "0")
VISIBLE_RELATIONS = Condition("matter_relations", lambda sight, it: sight.pointer_to_room(f"{it}.other_uid"))


async def _locate_room(ctx: Context, name: str) -> LocatedRoom:
    matter = await locate(ctx, name)
    return LocatedRoom(matter.id, matter.uid, matter.node_id, matter.visibility)


def carry_followed_files(tx: Writing, source: Source) -> None:
    """A matter follows a file after a restore only if it did before it."""
    if source.is_of(tx):
        followed = "SELECT matter_uid, path FROM memory_sources"
        dropped = set(map(tuple, tx.rows(followed))) - set(map(tuple, source.rows(followed)))
        tx.db.executemany("DELETE FROM memory_sources WHERE matter_uid = ? AND path = ?", dropped)


FEATURE = Feature(
    __package__,
    hooks=[
        *MERGES,
        *BRIEF_SOURCES,
        RoomLocator(MATTER_PREFIX, _locate_room),
        MatterRoom(),
        MatterTransfers(),
        ArchiveObserver(refresh_memory_sources, learn_of_citations, forget_conversation),
        VISIBLE_LINKS,
        VISIBLE_RELATIONS,
        Eraser(erase_purged_copies),
        Carrier("privacy", carry_followed_files),
    ],
)
