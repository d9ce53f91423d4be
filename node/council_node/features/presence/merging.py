"""Putting together what several nodes know of each session and agent."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from council_node.base import clock
from council_node.core.keys.model import is_the_hubs, name_key
from council_node.features.claims.model import HeldClaim
from council_node.features.presence.model import PresentAgent, State
from council_node.features.presence.sightings import WORKING_LASTS, LiveSession, Sighting


class Who(NamedTuple):
    agent_key: str
    session_id: str | None

    @classmethod
    def of(cls, name: str, session_id: str | None) -> "Who":
        return cls(name_key(name), session_id)


def merged(
    members: Sequence[Sighting],
    claims: Sequence[HeldClaim],
    *,
    also: Sequence[Sighting],
    live: Mapping[str, LiveSession],
    caller: Who | None,
) -> list[PresentAgent]:
    """The members and holders, the most recently active first. `also` only adds to what is known of them."""
    seen: defaultdict[Who, list[Sighting]] = defaultdict(list)
    held: defaultdict[Who, list[HeldClaim]] = defaultdict(list)
    for sighting in members:
        if not is_the_hubs(sighting.name) and (sighting.session_id is None or sighting.session_id in live):
            seen[Who.of(sighting.name, sighting.session_id)].append(sighting)
    for claim in claims:
        # A claim stands for a moment after its session has ended, and is then listed under the agent.
        holder = Who.of(claim.holder, claim.session_id if claim.session_id in live else None)
        held[holder].append(claim)
        seen[holder].append(Sighting(name=claim.holder))
    for sighting in also:
        if (who := Who.of(sighting.name, sighting.session_id)) in seen:
            seen[who].append(sighting)

    # An agent's sessions stand for it, unless it also acts without one.
    for agent in {Who(who.agent_key, None) for who in seen if who.session_id}:
        if not (held[agent] or any(it.at for it in seen[agent])):
            del seen[agent]

    entries = [
        _entry(its, held[who], live.get(who.session_id or ""), you=who == caller) for who, its in seen.items()
    ]
    return sorted(
        entries, key=lambda it: (-it.last_active.timestamp() if it.last_active else 0, name_key(it.who))
    )


def _entry(
    seen: list[Sighting], claims: list[HeldClaim], live: LiveSession | None, *, you: bool
) -> PresentAgent:
    latest, state = max(seen, key=lambda it: it.at), _state(seen, live)
    return PresentAgent(
        name=live.session.agent if live else latest.name,
        session=live.session.name if live else None,
        you=you,
        node=live.node if live else latest.node or None,
        folder=live.folder if live else None,
        branch=live.branch if live else None,
        state=state,
        last_active=clock.to_datetime(latest.at) if latest.at else None,
        waiting=state == "waiting",
        status=max(seen, key=lambda it: it.status_at).status,
        claims=[it.model_copy(update={"session": live.session.name}) for it in claims] if live else claims,
    )


def _state(seen: list[Sighting], live: LiveSession | None) -> State:
    if live and not live.reachable:
        return "unreachable"
    if any(it.waiting for it in seen):
        return "waiting"
    lately = clock.now() - WORKING_LASTS
    return "working" if (live and live.working) or any(it.at >= lately for it in seen) else "away"
