"""A room's archives stay behind when it changes owner."""

from council_node.core.transaction import Reading, Writing
from council_node.features.archives.table import make_archives_private
from council_node.rooms.transfer_hooks import TransferHook


class ArchiveTransfers(TransferHook):
    def left_behind(self, tx: Reading, uid: str) -> dict[str, int]:
        count = (
            f"SELECT count(*) FROM archives a WHERE source_uid = ? AND {tx.sight.rows_of('archives', 'a')}"
        )
        return {"archives": tx.value(count, (uid,))}

    def room_leaves(self, tx: Writing, uid: str) -> None:
        make_archives_private(tx, uid)
