"""Reading and changing the rows of `matters`."""

import json

from council_node.base import clock
from council_node.core.transaction import Reading, Where, with_datetimes
from council_node.features.matters.model import Matter, Proposal
from council_node.features.matters.names import require_one
from council_node.features.matters.room_kind import MATTER_PREFIX

# Words are matched against every matter, so a node keeps no more than this.
MOST_MATTERS = 2000


def load_matters(tx: Reading, where: Where | None = None) -> list[Matter]:
    """Those of this node that the caller sees, most recently updated first."""
    where = where or Where()
    rows = tx.rows(
        f"""SELECT t.*, r.id, r.visibility, r.updated_at, r.message_count,
                   p.author, p.reason, p.created_at, p.declined
            FROM matters t CROSS JOIN rooms r ON r.uid = t.room_uid
            LEFT JOIN sharing_proposals p ON p.matter_uid = r.uid AND r.visibility = 'private'
            WHERE {tx.sight.room()} AND {where} ORDER BY r.updated_at DESC, r.id""",
        where.parameters,
    )
    return [
        Matter(
            id=row["id"],
            uid=row["room_uid"],
            name=row["id"].removeprefix(MATTER_PREFIX),
            node=tx.node.name,
            node_id=tx.node.id,
            visibility=row["visibility"],
            aliases=json.loads(row["aliases"]),
            keywords=json.loads(row["keywords"]),
            description=row["description"],
            note_count=row["message_count"],
            updated_at=clock.to_datetime(row["updated_at"]),
            proposal=Proposal(**with_datetimes(row, "created_at")) if row["author"] else None,
        )
        for row in rows
    ]


def require_matter(tx: Reading, words: str) -> Matter:
    """The matter of this node with that id, name or alias. `locating.locate` also finds a peer's."""
    return require_one(load_matters(tx, Where.of("r.id = ?", words)) or load_matters(tx), words)
