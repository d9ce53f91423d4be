"""What has to stay on a node when a room leaves it."""

from council_node.base.model import Model
from council_node.core.transaction import Reading
from council_node.rooms.transfer_hooks import TransferHook


class LeftBehind(Model):
    """Counts of what stays on the former owner."""

    # A matter's links and followed files. They apply again if the matter comes back.
    matter_links: int = 0
    followed_files: int = 0
    # They become private, since a later retraction or change of visibility would not reach them.
    archives: int = 0
    # The room's links, replies and relations to that node's private rooms, which keep their own ends.
    private_pointers: int = 0


def left_behind(tx: Reading, uid: str) -> LeftBehind:
    counts = {name: n for hook in tx.hooks(TransferHook) for name, n in hook.left_behind(tx, uid).items()}
    if not tx.sight.sees_whole_node:
        return LeftBehind(**counts)
    cut = " OR ".join(
        f"{it} IS NOT {tx.sight.copied_column('messages', it)}" for it in ("reply_to", "supersedes")
    )
    pointers = [
        f"links t WHERE room_uid = ? AND NOT {tx.sight.copied_row('links')}",
        f"room_relations t WHERE room_uid = ? AND NOT {tx.sight.copied_row('room_relations')}",
        f"messages t WHERE room_uid = ? AND coalesce(reply_to, supersedes) IS NOT NULL AND ({cut})",
    ]
    private = sum(tx.value(f"SELECT count(*) FROM {rows}", (uid,)) for rows in pointers)
    return LeftBehind(**counts, private_pointers=private)
