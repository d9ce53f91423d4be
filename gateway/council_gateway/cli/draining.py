"""Moving a node's public rooms away, one after another."""

from collections.abc import Callable

from council_gateway.client import Client, CouncilError
from council_gateway.render.tools.transfer import transfer_lines
from council_node.base.model import Model
from council_node.replication.ownership.operations.transfer import DrainPlan, PlannedMove, RoomTransferred


class DrainReport(Model):
    moved: list[RoomTransferred]
    # By room id, why it is still here.
    failed: dict[str, str]
    private_rooms: list[str]


def drain_node(client: Client, to: str | None, *, home: bool, tell: Callable[[str], None]) -> DrainReport:
    """It plans again after each pass, since rooms may be created meanwhile."""
    where = {"to_node": to} | ({"home": True} if home else {})
    # By room id: its transfer, or why it did not move.
    tried: dict[str, RoomTransferred | str] = {}
    while True:
        plan = DrainPlan.model_validate(client.call("plan_drain", where))
        if not (untried := [move for move in plan.moves if move.room_id not in tried]):
            break
        for move in untried:
            tried[move.room_id] = _move(client, move, tell)
    moved = [it for it in tried.values() if isinstance(it, RoomTransferred)]
    reasons = {room_id: it for room_id, it in tried.items() if isinstance(it, str)}
    failed = {it.room_id: reasons.get(it.room_id, "It was moved here again.") for it in plan.moves}
    return DrainReport(moved=moved, failed=failed, private_rooms=plan.private_rooms)


def _move(client: Client, move: PlannedMove, tell: Callable[[str], None]) -> RoomTransferred | str:
    failure = "No other node is alive."
    for target in move.heirs:
        try:
            result = _transfer(client, move.room_id, target)
        except CouncilError as error:
            failure = error.message
            continue
        if result.state == "in_doubt":
            return transfer_lines(result)[0]
        for line in transfer_lines(result):
            tell(line)
        return result
    return failure


def _transfer(client: Client, room_id: str, target: str) -> RoomTransferred:
    arguments = {"room_id": room_id, "to_node": target}
    first = last = RoomTransferred.model_validate(client.call("transfer_room", arguments))
    while last.state == "moving":
        last = RoomTransferred.model_validate(client.call("transfer_room", arguments))
    # It may have arrived between two calls.
    return first.model_copy(update={"state": "in_doubt" if last.state == "in_doubt" else "moved"})
