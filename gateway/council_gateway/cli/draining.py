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


class Drain:
    def __init__(
        self, client: Client, to_node: str | None, *, home: bool = False, tell: Callable[[str], None]
    ) -> None:
        self._client, self._tell = client, tell
        self._where = {"to_node": to_node} | ({"home": True} if home else {})
        self._moved: list[RoomTransferred] = []
        # By room id: why it did not move, or None if it did.
        self._tried: dict[str, str | None] = {}

    def run(self) -> DrainReport:
        """It plans again after each pass, since rooms may be created meanwhile."""
        while True:
            plan = DrainPlan.model_validate(self._client.call("plan_drain", self._where))
            if not (untried := [move for move in plan.moves if move.room_id not in self._tried]):
                break
            for move in untried:
                self._tried[move.room_id] = self._move(move)
        failed = {it.room_id: self._tried[it.room_id] or "It was moved here again." for it in plan.moves}
        return DrainReport(moved=self._moved, failed=failed, private_rooms=plan.private_rooms)

    def _move(self, move: PlannedMove) -> str | None:
        failure = "No other node is alive."
        for target in move.heirs:
            try:
                result = self._transfer(move.room_id, target)
            except CouncilError as error:
                failure = error.message
                continue
            if result.state == "in_doubt":
                return transfer_lines(result)[0]
            self._moved.append(result)
            for line in transfer_lines(result):
                self._tell(line)
            return None
        return failure

    def _transfer(self, room_id: str, target: str) -> RoomTransferred:
        def call() -> RoomTransferred:
            answer = self._client.call("transfer_room", {"room_id": room_id, "to_node": target})
            return RoomTransferred.model_validate(answer)

        first = last = call()
        while last.state == "moving":
            last = call()
        # It may have arrived between two calls.
        return first.model_copy(update={"state": "in_doubt" if last.state == "in_doubt" else "moved"})
