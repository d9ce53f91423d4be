"""Keeping archives in step with their rooms and messages."""

from collections.abc import Collection, Sequence

from council_node.core.transaction import Reading, Writing, json_list
from council_node.features.archives.table import purge_from_archives
from council_node.rooms.hooks import MessageObserver, RoomObserver
from council_node.rooms.messages.table import MessageRow
from council_node.rooms.table import RoomRow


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
