from council_node.base.model import Model
from council_node.core.arguments import Arguments
from council_node.core.caller import SYSTEM
from council_node.core.context import Context
from council_node.core.database import Database
from council_node.core.operation import step
from council_node.core.transaction import Writing
from council_node.replication.runs import table
from council_node.replication.runs.forks import Forks
from council_node.replication.runs.table import Fork, Lineage, Run
from council_node.store.formats import AFTER_FIRST_FORMAT


class AnnounceRun(Arguments):
    node: str
    node_id: str
    lineage: Lineage
    # It is the first that this peer hears of since a restore.
    restored: bool


class RunSeen(Model):
    # The last run under that node's id that a later one did not descend from.
    other: Run | None = None


@step(while_rejoining=True, since=AFTER_FIRST_FORMAT)
async def announce_run(ctx: Context, args: AnnounceRun, database: Database, forks: Forks) -> RunSeen:
    ctx.caller.require_node()

    def see(tx: Writing) -> tuple[Fork | None, RunSeen]:
        other = table.see_run(tx, args.node_id, args.lineage, restored=args.restored)
        fork = table.note_fork(tx, args.node, args.node_id, other) if other else None
        seen = table.seen_of(tx, args.node_id)
        return fork, RunSeen(other=seen.other if seen else None)

    fork, seen = await database.write(SYSTEM, see)
    if fork:
        forks.report(fork)
    return seen
