"""Who may see an archive, and how archives follow their rooms through changes, transfers and restores."""

from collections.abc import Collection, Sequence

from council_node.core.decisions import Carrier, Source, StoredDecisions
from council_node.core.feature import Feature
from council_node.core.purges import Eraser
from council_node.core.transaction import Reading, Writing, json_list
from council_node.core.visibility import Condition, Sight
from council_node.features.archives.operations.archiving import PurgeFromArchives, erase_purged_from_archives
from council_node.features.archives.table import make_archives_private, purge_from_archives
from council_node.rooms.hooks import MessageObserver, RoomObserver
from council_node.rooms.messages.table import MessageRow
from council_node.rooms.table import RoomRow
from council_node.rooms.transfer_hooks import TransferHook


def _visible(sight: Sight, archive: str) -> str:
    """A limited key sees the archives of the rooms that it still sees."""
    if sight.caller.role == "anonymous":
        return "0"
    if sight.sees_whole_node:
        return "1"
    public = f"{archive}.visibility = 'public'"
    if not sight.caller.is_limited:
        return public
    return (
        f"EXISTS (SELECT 1 FROM rooms ar WHERE ar.uid = {archive}.source_uid AND {sight.granted('ar')} "
        f"AND ({public} OR ar.visibility = 'private'))"
    )


VISIBLE_ARCHIVES = Condition("archives", _visible)


class ArchiveUpdater(MessageObserver, RoomObserver):
    def made_private(self, tx: Writing, ids: Collection[str]) -> None:
        tx.execute(
            """DELETE FROM archived_messages WHERE id IN (SELECT value FROM json_each(?))
               AND archive_uid IN (SELECT uid FROM archives WHERE visibility = 'public')""",
            (json_list(ids),),
        )

    def purged(self, tx: Writing, revisions: Sequence[MessageRow], texts: Sequence[str]) -> None:
        purge_from_archives(tx, [revision.id for revision in revisions], texts)

    def holds_name(self, tx: Reading, name: str) -> bool:
        return tx.row("SELECT 1 FROM archives WHERE id = ?", (name,)) is not None

    def renamed(self, tx: Writing, room: RoomRow, name: str) -> None:
        tx.execute(
            """UPDATE archives SET id = :new, details = json_replace(details, '$.id', :new)
               WHERE source_uid = :uid AND id = :old""",
            {"uid": room.uid, "old": room.id, "new": name},
        )

    def deleting(self, tx: Writing, room: RoomRow) -> None:
        """Retracted text goes, since nothing could restore it now."""
        tx.execute(
            """UPDATE archived_messages SET content = ''
               WHERE retracted_at IS NOT NULL AND archive_uid IN (SELECT uid FROM archives WHERE source_uid = ?)""",
            (room.uid,),
        )


class ArchiveTransfers(TransferHook):
    """A room's archives stay behind when it changes owner."""

    def left_behind(self, tx: Reading, uid: str) -> dict[str, int]:
        count = (
            f"SELECT count(*) FROM archives a WHERE source_uid = ? AND {tx.sight.rows_of('archives', 'a')}"
        )
        return {"archives": tx.value(count, (uid,))}

    def room_leaves(self, tx: Writing, uid: str) -> None:
        make_archives_private(tx, uid)


PRIVATE_ARCHIVES = StoredDecisions("private archive")
# Archiving a room again gives its archive a new uid.
_SUBJECT = "coalesce(source_uid, uid)"


def carry_private_archives(tx: Writing, source: Source) -> None:
    PRIVATE_ARCHIVES.enforce(
        tx,
        source.rows(f"SELECT {_SUBJECT}, visibility = 'private' FROM archives"),
        lambda it: tx.execute(
            "UPDATE archives SET visibility = 'private' WHERE ? IN (source_uid, uid)", (it,)
        ),
    )


FEATURE = Feature(
    __package__,
    hooks=[
        ArchiveUpdater(),
        PurgeFromArchives(),
        ArchiveTransfers(),
        VISIBLE_ARCHIVES,
        Eraser(erase_purged_from_archives),
        Carrier("privacy", carry_private_archives),
    ],
)
