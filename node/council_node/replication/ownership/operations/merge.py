"""Merging the rows that a former owner, or its mirror, alone had. Only nodes themselves call this."""

from dataclasses import replace

from council_node.base.model import Model
from council_node.core.caller import SYSTEM
from council_node.core.context import Context
from council_node.core.operation import step
from council_node.core.transaction import Writing
from council_node.replication.ownership.operations.replay import AboutRoom, room_for_replay
from council_node.replication.rows.changes import Change
from council_node.replication.rows.merging import TableMerger
from council_node.rooms.merge_rules import Merge
from council_node.rooms.row_versions import VERSIONS_FORMAT, unversioned


class MergeRows(AboutRoom):
    # None after the last table, to have the rest derived again.
    table: str | None = None
    changes: list[Change] = []
    # Up to here the two sides have the same messages under the same seqs.
    shared_seq: int = 0
    last_try: bool = False


class RowsMerged(Model):
    put_off: int = 0


@step(while_rejoining=True, since=VERSIONS_FORMAT)
async def merge_rows(ctx: Context, args: MergeRows) -> RowsMerged:
    ctx.caller.require_node()
    return await replace(ctx, caller=SYSTEM).write(lambda tx: _apply(tx, args))


def _apply(tx: Writing, args: MergeRows) -> RowsMerged:
    room = room_for_replay(tx, args.uid)
    with unversioned():
        if args.table:
            merger = TableMerger(tx, room, args.table)
            return RowsMerged(put_off=merger.merge(args.changes, args.shared_seq, last_try=args.last_try))
        for merge in tx.hooks(Merge):
            merge.derive(tx, room)
    return RowsMerged()
