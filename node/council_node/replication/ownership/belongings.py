"""What a node knows of a room outside the room's own rows: what goes with it, and what has to stay."""

from collections.abc import Iterable

from council_node.base.model import Model
from council_node.core.transaction import Reading, Writing
from council_node.core.visibility import Sight


class MatterRelation(Model):
    other_uid: str
    other_name: str
    reason: str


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
    """All but the archives are for the node's own operator to know of."""

    def count(rows: str) -> int:
        return int(tx.value(f"SELECT count(*) FROM {rows}", (uid,)))

    archives = count(f"archives a WHERE source_uid = ? AND {tx.sight.archive()}")
    if not tx.sight.sees_whole_node:
        return LeftBehind(archives=archives)
    cut = " OR ".join(
        f"{it} IS NOT {Sight.copied_column('messages', it)}" for it in ("reply_to", "supersedes")
    )
    pointers = [
        f"links t WHERE room_uid = ? AND NOT {Sight.copied_row('links')}",
        f"room_relations t WHERE room_uid = ? AND NOT {Sight.copied_row('room_relations')}",
        f"messages t WHERE room_uid = ? AND coalesce(reply_to, supersedes) IS NOT NULL AND ({cut})",
    ]
    return LeftBehind(
        matter_links=count("matter_links WHERE matter_uid = ?"),
        followed_files=count("memory_sources WHERE matter_uid = ?"),
        archives=archives,
        private_pointers=sum(map(count, pointers)),
    )


def shared_relations(tx: Reading, uid: str) -> list[MatterRelation]:
    """A matter's relations, but for those to private matters."""
    rows = tx.rows(
        f"""SELECT other_uid, other_name, reason FROM matter_relations x
            WHERE matter_uid = ? AND {Sight(tx.caller.through_peer()).matter_relation("x")}""",
        (uid,),
    )
    return [MatterRelation(**row) for row in rows]


def store_relations(tx: Writing, uid: str, relations: Iterable[MatterRelation]) -> None:
    tx.db.executemany(
        "INSERT OR REPLACE INTO matter_relations VALUES (?, ?, ?, ?)",
        [(uid, it.other_uid, it.other_name, it.reason) for it in relations],
    )
