"""What one node tells of who is here."""

from collections.abc import Sequence

from council_node.base import clock
from council_node.base.model import Model, Result
from council_node.core.caller import Session
from council_node.features.claims.model import HeldClaim
from council_node.features.presence.registry import Activity

# Whoever has made a call in this time is taken to be working.
WORKING_LASTS = 300 * clock.SECOND


class Sighting(Model):
    """An activity without its room. With `at` 0, it says only that someone has been there, or waits."""

    name: str
    session_id: str | None = None
    node: str = ""
    at: int = 0
    status: str = ""
    status_at: int = 0
    waiting: bool = False


class LiveSession(Model):
    session: Session
    # The name of its node, and whether that answered.
    node: str | None
    reachable: bool = True
    folder: str | None = None
    branch: str | None = None
    working: bool = False


class Sightings(Result):
    # Empty from a node that knows nothing of sessions.
    node_id: str = ""
    sessions: list[LiveSession] = []
    in_rooms: list[Sighting] = []
    outside_rooms: list[Sighting] = []
    claims: list[HeldClaim] = []


def sightings(activities: Sequence[Activity]) -> list[Sighting]:
    return [Sighting.model_validate(activity._asdict()) for activity in activities]
