"""Which sessions are live. Each node keeps one gossiped record for each agent that has sessions there."""

from collections.abc import Collection, Iterable

from council_node.base import clock
from council_node.base.model import Model
from council_node.core.caller import Session
from council_node.core.keys.model import name_key
from council_node.core.records.table import MERGED, WRITTEN, Kind, field
from council_node.core.transaction import Reading, Where, json_list
from council_node.features.sessions.naming import digest
from council_node.store import Event


class ListedSession(Session):
    # It still answers to this, unless another session has taken it.
    former_name: str | None = None


class Roster(Model):
    agent: str
    node: str
    sessions: list[ListedSession]
    # On the clock of its node, as a session's `since` is.
    as_of: int
    # The node renews it well before then. If it cannot, its sessions have been silent for too long.
    valid_until: int


ROSTERS = Kind("sessions", Roster)


def roster_key(agent: str, node_id: str) -> str:
    return f"{digest(name_key(agent))}.{node_id}"


def is_roster_change(event: Event) -> bool:
    return event.kind in (WRITTEN, MERGED) and str(event.subject).startswith(f"{ROSTERS.name}/")


def agents_with_sessions(tx: Reading) -> list[str]:
    """Those that have, or once had, a session on any node."""
    return tx.column(
        f"SELECT DISTINCT {field('agent')} FROM records c WHERE kind = ? AND body IS NOT NULL",
        (ROSTERS.name,),
    )


class Liveness:
    """What this node knows of one agent's sessions. Callers that may not read records can still ask it."""

    def __init__(self, tx: Reading, agent: str) -> None:
        prefix = roster_key(agent, "")
        of_agent = Where.of("c.key > ? AND c.key < ?", prefix, f"{prefix}~")
        self._rosters = {roster.node: roster for roster in ROSTERS.select(tx.as_system(), of_agent)}
        # By id, the oldest first.
        self.live = _live_in(self._rosters.values())

    def named(self, name: str) -> ListedSession | None:
        wanted, live = name_key(name), self.live.values()
        now = (it for it in live if name_key(it.name) == wanted)
        before = (it for it in live if it.former_name and name_key(it.former_name) == wanted)
        return next(now, None) or next(before, None)

    def has_ended(self, session: Session) -> bool:
        """A call can arrive before the roster that lists its session, so an older roster proves nothing."""
        roster = self._rosters.get(session.node)
        if session.id in self.live:
            return False
        if roster is None:
            return session.since < clock.now() - clock.DAY
        return roster.as_of >= session.since or roster.valid_until < clock.now()


def live_beyond(tx: Reading, node_ids: Collection[str]) -> list[ListedSession]:
    """Every agent's live sessions on the nodes other than these."""
    elsewhere = Where.of(f"{field('node')} NOT IN (SELECT value FROM json_each(?))", json_list(node_ids))
    return list(_live_in(ROSTERS.select(tx.as_system(), elsewhere)).values())


def _live_in(rosters: Iterable[Roster]) -> dict[str, ListedSession]:
    now = clock.now()
    listed = (session for roster in rosters if roster.valid_until > now for session in roster.sessions)
    return {session.id: session for session in sorted(listed, key=lambda it: (it.since, it.id))}
