"""What one node believes about the members, and the rules by which news changes that."""

from dataclasses import replace

from council_cluster.mesh.membership.lifeguard import Suspicion
from council_cluster.mesh.membership.model import Changed, Member, Rumour
from council_cluster.mesh.membership.neighbours import neighbours
from council_cluster.mesh.membership.rumours import RumourQueue
from council_cluster.mesh.membership.timing import Timing


class View:
    def __init__(self, me: Member, timing: Timing) -> None:
        self.me = me
        self.members: dict[str, Member] = {}  # All but ourselves.
        self.forgotten: set[str] = set()  # Hearsay about these is ignored.
        self.news = RumourQueue()
        self._timing = timing
        self._suspicions: dict[str, Suspicion] = {}

    def alive(self) -> list[str]:
        return [member.id for member in self.members.values() if member.state == "alive"]

    def present(self) -> list[str]:
        """Alive or suspect."""
        return [member.id for member in self.members.values() if not member.is_gone]

    def gone(self) -> list[str]:
        return [member.id for member in self.members.values() if member.is_gone]

    def neighbours(self) -> list[str]:
        return neighbours(self.me.id, self.members)

    def live_neighbours(self) -> list[str]:
        """Those to choose from for routine work, since a connection to them is open anyway."""
        return [node_id for node_id in self.neighbours() if self.members[node_id].state == "alive"]

    @property
    def has_suspects(self) -> bool:
        return bool(self._suspicions)

    def rumour_of(self, node_id: str) -> Rumour:
        if node_id == self.me.id:
            return Rumour(self.me)
        suspicion = self._suspicions.get(node_id)
        return Rumour(self.members[node_id], suspicion.accusers if suspicion else frozenset())

    def forget(self, node_id: str) -> None:
        self.forgotten.add(node_id)
        self.members.pop(node_id, None)
        self._suspicions.pop(node_id, None)
        self.news.drop(node_id)

    def hear(self, rumour: Rumour, now: float) -> list[Changed]:
        news = rumour.member
        if news.id == self.me.id:
            self._refute(news)
            return []
        if news.id in self.forgotten:
            return []
        known = self.members.get(news.id)
        if known is not None and news.incarnation < known.incarnation:
            return []  # Already refuted.

        if known is None or news.incarnation > known.incarnation:
            self._suspicions.pop(news.id, None)
            member = news
        else:
            details = news if news.revision > known.revision else known
            state = max(known.state, news.state, key=("alive", "suspect", "dead", "left").index)
            member = details if details.state == state else replace(details, state=state)

        relays = max(filter(None, (news.relays, known.relays if known else None)), default=None)
        if relays != member.relays:
            member = replace(member, relays=relays)

        if member.state == "dead" and known is not None and not known.is_gone:
            # The teller may have been cut off itself. Let the member object before we believe it.
            member = replace(member, state="suspect")
        if member.state == "suspect":
            self._accuse(rumour, now)
        return self._record(member)

    def expire_suspicions(self, now: float) -> list[Changed]:
        if not self._suspicions:
            return []
        witnesses = len(self.alive())
        overdue = [
            self.members[node_id]
            for node_id, suspicion in self._suspicions.items()
            if now >= suspicion.deadline(self._timing, witnesses)
        ]
        return [change for member in overdue for change in self._record(replace(member, state="dead"))]

    def extend_suspicions(self, seconds: float) -> None:
        for suspicion in self._suspicions.values():
            suspicion.since += seconds

    def _refute(self, news: Member) -> None:
        me = self.me
        accused = news.incarnation == me.incarnation and news.state != "alive"
        from_earlier_boot = (news.incarnation, news.revision) > (me.incarnation, me.revision)
        if me.state == "alive" and (accused or from_earlier_boot):
            self.me = replace(me, incarnation=news.incarnation + 1)
            self.news.add(me.id)

    def _accuse(self, rumour: Rumour, now: float) -> None:
        suspicion = self._suspicions.setdefault(rumour.member.id, Suspicion(since=now))
        suspicion.declared_dead_elsewhere |= rumour.member.state == "dead"
        if len(suspicion.accusers) <= self._timing.confirmations and rumour.accusers - suspicion.accusers:
            suspicion.accusers |= rumour.accusers
            self.news.add(rumour.member.id)

    def _record(self, member: Member) -> list[Changed]:
        before = self.members.get(member.id)
        self.members[member.id] = member
        if member.state != "suspect":
            self._suspicions.pop(member.id, None)
        if before is None or _outline(before) != _outline(member):
            self.news.add(member.id)
            return [Changed(member, before)]
        # Health changes all the time, so it travels only with other news.
        if before.directory != member.directory:
            self.news.add(member.id)
        return []


def _outline(member: Member) -> tuple[object, ...]:
    return member.state, member.incarnation, member.name, member.version, member.addresses, member.relays
