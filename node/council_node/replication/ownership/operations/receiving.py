"""The receiver's side of a transfer. The room's owner calls these, in this order."""

from typing import Annotated

from council_node.base.model import Model
from council_node.core.arguments import Arguments, ArrivingRoom, Write
from council_node.core.audit import table as audit
from council_node.core.context import Context
from council_node.core.operation import step
from council_node.core.transaction import Writing
from council_node.replication.ownership import arrival
from council_node.replication.ownership.takeovers import has_taken
from council_node.replication.ownership.transfer_stages import Verdict
from council_node.replication.rows.model import Rows
from council_node.rooms.transfer_hooks import TransferHook


class Announcement(Write):
    uid: str
    name: str
    # A `TransferHook` fills and reads this.
    bridged: bool = False


class Expectation(Model):
    # None: old rows are being cleared, so ask again.
    attempt: str | None = None


class OfAttempt(Arguments):
    attempt: str


class Load(OfAttempt):
    number: int
    parts: list[Rows]


class Offer(OfAttempt):
    uid: Annotated[str, ArrivingRoom]
    name: str
    epoch: int
    # The last changes, and the head.
    parts: list[Rows]
    # A `TransferHook` fills and reads this.
    relations: list[dict[str, str]] = []


class Decision(Model):
    verdict: Verdict


@step()
async def expect_room(ctx: Context, args: Announcement) -> Expectation:
    def begin(tx: Writing) -> str | None:
        tx.caller.require_node()
        arrival.require_free_name(tx, args.name)
        for hook in tx.hooks(TransferHook):
            if hook.check_requirements:
                ctx.with_services(hook.check_requirements, dict(args))
        return arrival.begin(tx, args.uid)

    return Expectation(attempt=await ctx.write(begin))


@step(idempotent=True)
def stage_rows(tx: Writing, args: Load) -> Model:
    tx.caller.require_node()
    arrival.stage(tx, args.attempt, args.parts, args.number)
    return Model()


@step(idempotent=True)
def take_room(tx: Writing, args: Offer) -> Decision:
    tx.caller.require_node()
    if not has_taken(tx, args.attempt):
        arrival.take_over(tx, args.attempt, args.parts, args.epoch, whole=True)
        for hook in tx.hooks(TransferHook):
            hook.import_room(tx, args.uid, dict(args))
        audit.record(tx, "take over room", args.name)
    return Decision(verdict="taken")


@step(idempotent=True)
def settle_attempt(tx: Writing, args: OfAttempt) -> Decision:
    tx.caller.require_node()
    return Decision(verdict=arrival.settle(tx, args.attempt))
