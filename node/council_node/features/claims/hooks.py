"""Where a feature joins claims. A method that is told of a change runs in its transaction."""

from council_node.core.context import Context
from council_node.core.transaction import Reading, Writing
from council_node.features.claims.model import Ending, HeldClaim
from council_node.rooms.table import RoomRow


class ClaimObserver:
    async def screen(self, ctx: Context, room_id: str, task: str) -> None:
        """Before the transaction of a `claim` that names a task, so it may ask other nodes. Raise to refuse it."""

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

    def title_of(self, tx: Reading, room_uid: str, task: str) -> str | None:
        """What to show for a claim's `task`, if that is the id of something."""
        return None


def title_of(tx: Reading, room_uid: str, claim: HeldClaim) -> str | None:
    titles = (it.title_of(tx, room_uid, claim.task) for it in tx.hooks(ClaimObserver) if claim.task)
    return next(filter(None, titles), None)


def titled(tx: Reading, room_uid: str, claim: HeldClaim) -> HeldClaim:
    return claim.model_copy(update={"title": title_of(tx, room_uid, claim)})
