"""Where a feature joins claims. Every method runs inside the transaction that makes the change."""

from council_node.core.transaction import Writing
from council_node.features.claims.model import Ending, HeldClaim
from council_node.rooms.table import RoomRow


class ClaimObserver:
    def admit(self, tx: Writing, room: RoomRow, wanted: HeldClaim) -> HeldClaim:
        """Before a claim or a renewal is judged. Return what to claim in its place, or raise to refuse it."""
        return wanted

    def granted(self, tx: Writing, room: RoomRow, claim: HeldClaim) -> None:
        """After a new claim is stored. If its arbiter then refuses it, it ends as "undone"."""

    def renewed(self, tx: Writing, room: RoomRow, claim: HeldClaim) -> None:
        """After its holder has claimed it again, or its session's work has renewed it."""

    def ended(self, tx: Writing, room: RoomRow, claim: HeldClaim, why: Ending) -> None:
        """Once for each claim, unless its room is deleted first."""

    def given_up(self, tx: Writing, room: RoomRow, claim: HeldClaim, outcome_id: str | None) -> str | None:
        """After its holder's `release_claim`, which may have posted an outcome. Return a remark for the reply."""
        return None
