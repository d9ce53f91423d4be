"""When a room earns each flag. Only live messages count, and the hub's own notices do not."""

from collections.abc import Collection, Iterator
from functools import cached_property

from council_node.base import clock
from council_node.core.caller import SYSTEM
from council_node.core.transaction import Reading, Where
from council_node.rooms.messages.derived import live_tallies
from council_node.rooms.messages.table import MessageRow, find_message, in_lineage, message_rows
from council_node.rooms.table import RoomRow

GRACE_PERIOD = clock.DAY
STALE_AFTER = 7 * clock.DAY
DECISIONS_TO_SUM_UP, MESSAGES_TO_SUM_UP = 3, 20
OUTCOMES_PAST_PIN = 5


class Inspection:
    """One room, as one transaction sees it."""

    def __init__(self, tx: Reading, room: RoomRow, now: int) -> None:
        self._tx = tx
        self._room = room
        self._now = now
        self._types = live_tallies(tx, room.uid, "type")

    def flags(self, current_elsewhere: Collection[str]) -> list[str]:
        """`current_elsewhere` are those of `duplicates_elsewhere` that are unsuperseded syntheses."""
        earned = {
            "needs-synthesis": self._needs_synthesis(),
            "stale": self._is_stale(),
            "stale-pin": self._has_stale_pin(),
            "stale-plan": self._newest("plan") > self._newest("action"),
            "unpinned-synthesis": self._types["synthesis"] and not self._room.pinned_id,
            "incoherent": self._has_contradiction() or self._has_duplicate(current_elsewhere),
        }
        return [flag for flag, applies in earned.items() if applies]

    def duplicates_elsewhere(self) -> list[str]:
        """Messages on other nodes that are linked as duplicates with a synthesis of this room."""
        return [other for other in self._duplicates() if not find_message(self._tx, other)]

    @cached_property
    def _past_grace_period(self) -> bool:
        created_at: int = self._tx.value("SELECT created_at FROM rooms WHERE uid = ?", (self._room.uid,))
        return created_at < self._now - GRACE_PERIOD

    @cached_property
    def _messages(self) -> int:
        authors = live_tallies(self._tx, self._room.uid, "author")
        return sum(count for author, count in authors.items() if author != SYSTEM.name)

    def _needs_synthesis(self) -> bool:
        return (
            self._past_grace_period
            and not self._types["synthesis"]
            and (self._types["decision"] >= DECISIONS_TO_SUM_UP or self._messages >= MESSAGES_TO_SUM_UP)
        )

    def _is_stale(self) -> bool:
        recent = Where.of("m.created_at >= ? AND m.author != ?", self._now - STALE_AFTER, SYSTEM.name)
        return self._past_grace_period and self._messages > 0 and not self._live(recent, "LIMIT 1")

    def _has_stale_pin(self) -> bool:
        if not (pin := self._room.pinned_id and find_message(self._tx, self._room.pinned_id)):
            return False
        outcomes = sum(
            len(self._live(Where.of("m.type = ? AND m.seq > ?", kind, pin.seq), f"LIMIT {OUTCOMES_PAST_PIN}"))
            for kind in ("decision", "action", "synthesis")
            if self._types[kind]
        )
        successors = map(self._current, self._successors(pin))
        return outcomes >= OUTCOMES_PAST_PIN or any(m and m.room_uid == self._room.uid for m in successors)

    def _has_contradiction(self) -> bool:
        summed_up_to = self._newest("synthesis")
        for own_id, other_id in self._links("contradicts"):
            own, other = self._unsuperseded(own_id), self._unsuperseded(other_id)
            if own and other and own.room_uid == other.room_uid and summed_up_to <= max(own.seq, other.seq):
                return True
        return False

    def _has_duplicate(self, current_elsewhere: Collection[str]) -> bool:
        return any(other in current_elsewhere or self._is_synthesis(other) for other in self._duplicates())

    def _duplicates(self) -> Iterator[str]:
        return (other for own, other in self._links("duplicates") if self._is_synthesis(own))

    def _is_synthesis(self, message_id: str) -> bool:
        message = self._unsuperseded(message_id)
        return message is not None and message.type == "synthesis"

    def _unsuperseded(self, message_id: str) -> MessageRow | None:
        """A message's live revision, unless something supersedes it."""
        message = self._current(message_id)
        # A successor on another node is taken to be live.
        if message and any(
            self._current(successor) or not find_message(self._tx, successor)
            for successor in self._successors(message)
        ):
            return None
        return message

    def _current(self, message_id: str) -> MessageRow | None:
        if not (message := find_message(self._tx, message_id)):
            return None
        where = in_lineage(message.lineage)
        where.add(self._tx.sight.live_message())
        return next(iter(message_rows(self._tx, where)), None)

    def _successors(self, message: MessageRow) -> list[str]:
        return self._tx.column(
            "SELECT other_id FROM links WHERE lineage = ? AND direction = 'in' AND relation = 'supersedes'",
            (message.lineage,),
        )

    def _links(self, relation: str) -> list[tuple[str, str]]:
        """The end in this room and the other end, whichever way the link points."""
        rows = self._tx.rows(
            "SELECT lineage, other_id FROM links WHERE room_uid = ? AND relation = ?",
            (self._room.uid, relation),
        )
        return [(own, other) for own, other in rows]

    def _newest(self, message_type: str) -> int:
        """The seq of the last live message of a type, or 0."""
        if not self._types[message_type]:
            return 0
        found = self._live(Where.of("m.type = ?", message_type), "ORDER BY m.seq DESC LIMIT 1")
        return found[0].seq if found else 0

    def _live(self, where: Where, tail: str) -> list[MessageRow]:
        where.add(f"m.room_uid = ? AND {self._tx.sight.live_message()}", self._room.uid)
        return message_rows(self._tx, where, tail)
