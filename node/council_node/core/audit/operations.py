from datetime import datetime
from typing import Annotated

from council_node.base.model import LocalResult, Model, PagedResult
from council_node.core.arguments import Paged, counted
from council_node.core.batches import offset_of, page_at
from council_node.core.caller import Access
from council_node.core.operation import tool
from council_node.core.transaction import Reading, Where, with_datetimes


class ReadAuditLog(Paged):
    limit: Annotated[int, counted(50, 500)] = 50
    """Default 50, max 500."""


class AuditEntry(Model):
    at: datetime
    actor: str
    action: str
    subject: str


class AuditLog(LocalResult, PagedResult):
    node: str
    # Newest first.
    entries: list[AuditEntry]


@tool(Access.ADMINISTER, examples=[{"limit": 20}])
def audit_log(tx: Reading, args: ReadAuditLog) -> AuditLog:
    """See who changed keys or a room's settings, or destroyed something, on this node."""
    tx.sight.require_whole_node("The audit log")
    where = Where()
    where.given("seq <= ?", offset_of(args.page) or None)
    rows = tx.rows(
        f"SELECT * FROM audit WHERE {where} ORDER BY seq DESC LIMIT ?", [*where.parameters, args.limit + 1]
    )
    entries = [AuditEntry(**with_datetimes(row, "at")) for row in rows[: args.limit]]
    next_page = page_at(rows[-1]["seq"]) if len(rows) > args.limit else None
    return AuditLog(node=tx.node.name, entries=entries, next_page=next_page)
