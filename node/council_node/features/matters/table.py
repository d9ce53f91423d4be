"""Reading and changing the rows of `matters`."""

import json
from typing import Any

from council_node.core.transaction import Reading, Where, with_datetimes
from council_node.features.matters.model import Matter, Proposal
from council_node.features.matters.names import require_one
from council_node.features.matters.room_kind import MATTER_PREFIX

# Words are matched against every matter, so a node keeps no more than this.
MOST_MATTERS = 2000


def load_matters(tx: Reading, where: Where | None = None) -> list[Matter]:
    """Those of this node that the caller sees, most recently updated first."""
    where = where or Where()
    rows = tx.records(
        f"""SELECT t.*, r.id, r.uid, r.visibility, r.updated_at, r.message_count AS note_count,
                   p.author, p.reason, p.created_at, p.declined
            FROM matters t CROSS JOIN rooms r ON r.uid = t.room_uid
            LEFT JOIN sharing_proposals p ON p.matter_uid = r.uid AND r.visibility = 'private'
            WHERE {tx.sight.room()} AND {where} ORDER BY r.updated_at DESC, r.id""",
        where.parameters,
    )
    return [_matter(tx, row) for row in rows]


def _matter(tx: Reading, row: dict[str, Any]) -> Matter:
    fields = with_datetimes(row, "updated_at", "created_at")
    fields.update(aliases=json.loads(row["aliases"]), keywords=json.loads(row["keywords"]))
    name, proposal = row["id"].removeprefix(MATTER_PREFIX), Proposal(**fields) if row["author"] else None
    return Matter(**fields, name=name, node=tx.node.name, node_id=tx.node.id, proposal=proposal)


def require_matter(tx: Reading, words: str) -> Matter:
    """The matter of this node with that id, name or alias. `locating.locate` also finds a peer's."""
    return require_one(load_matters(tx, Where.of("r.id = ?", words)) or load_matters(tx), words)
