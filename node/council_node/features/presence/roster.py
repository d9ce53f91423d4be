"""Putting together what several nodes know of each agent."""

from collections import defaultdict
from collections.abc import Sequence

from council_node.base import clock
from council_node.base.model import Model
from council_node.core.keys.model import is_the_hubs, name_key
from council_node.features.claims.model import HeldClaim
from council_node.features.presence.model import PresentAgent
from council_node.features.presence.registry import Activity


class Sighting(Model):
    """An activity without its room. With `at` 0, all that is known is that the agent once posted."""

    name: str
    node: str = ""
    at: int = 0
    status: str = ""
    status_at: int = 0
    waiting: bool = False


def sightings(activities: Sequence[Activity]) -> list[Sighting]:
    return [Sighting.model_validate(activity._asdict()) for activity in activities]


def roster(
    members: Sequence[Sighting], claims: Sequence[HeldClaim], also: Sequence[Sighting]
) -> list[PresentAgent]:
    """The members and holders, the most recently active first. `also` only adds to what is known of them."""
    seen: defaultdict[str, list[Sighting]] = defaultdict(list)
    held: defaultdict[str, list[HeldClaim]] = defaultdict(list)
    for claim in claims:
        held[name_key(claim.holder)].append(claim)
    for sighting in [*members, *(Sighting(name=claim.holder) for claim in claims)]:
        if not is_the_hubs(sighting.name):
            seen[name_key(sighting.name)].append(sighting)
    for sighting in also:
        if (key := name_key(sighting.name)) in seen:
            seen[key].append(sighting)
    order = sorted(seen, key=lambda key: (-max(it.at for it in seen[key]), key))
    return [_agent(seen[key], held[key]) for key in order]


def _agent(seen: list[Sighting], claims: list[HeldClaim]) -> PresentAgent:
    latest = max(seen, key=lambda it: it.at)
    return PresentAgent(
        name=latest.name,
        node=latest.node or None,
        last_active=clock.to_datetime(latest.at) if latest.at else None,
        waiting=any(it.waiting for it in seen),
        status=max(seen, key=lambda it: it.status_at).status,
        claims=claims,
    )
