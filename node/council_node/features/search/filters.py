"""A search's filters, and how they spare it from reading every message that has a common word."""

from typing import NamedTuple

from council_node.core.transaction import Reading, Where
from council_node.features.search.model import Search
from council_node.rooms.messages.table import within
from council_node.rooms.table import require_room
from council_node.store.words import scope_token

# The index is asked for any of at most this many rooms. Each makes every step through it slower.
MOST_ROOMS = 200


class Keys(NamedTuple):
    """A stretch of `messages.key`, with both ends."""

    first: int = 0
    last: int = 2**63 - 1


class Filters:
    """`where` decides, on `messages m` and `rooms r`. The rest only tells the word index where to look."""

    def __init__(self, tx: Reading, search: Search, rooms: str | None = None) -> None:
        """`rooms` is a query for the uids of the only rooms to search."""
        self._tx, self._search, self._rooms = tx, search, rooms
        self.room_uid = require_room(tx, search.room_id).uid if search.room_id else None
        self.where = self._with_rooms(Where(tx.sight.live_message()))
        self.where.given("m.room_uid = ?", self.room_uid)
        self.where.given("m.author = ?", search.author)
        self.where.given("m.type = ?", search.message_type)
        within(self.where, search.since, search.until)
        facets = {"room": self.room_uid, "author": search.author, "type": search.message_type}
        self.scope = [f'scope : "{scope_token(facet, value)}"' for facet, value in facets.items() if value]
        self._some_rooms = not self.room_uid and bool(search.project or rooms or tx.caller.is_limited)
        self._some_time = bool(search.since or search.until)

    @property
    def exceed_scope(self) -> bool:
        """Whether `full_scope` and `keys`, which take some work, may narrow more than `scope`."""
        return self._some_rooms or self._some_time

    def full_scope(self) -> list[str]:
        """With the rooms that pass, if those are few."""
        if not self._some_rooms:
            return self.scope
        where = self._with_rooms(Where(self._tx.sight.room()))
        rooms = self._tx.column(
            f"SELECT uid FROM rooms r WHERE {where} LIMIT {MOST_ROOMS + 1}", where.parameters
        )
        if len(rooms) > MOST_ROOMS:
            return self.scope
        tokens = [f'"{scope_token("room", uid)}"' for uid in rooms] or ["nowhere"]
        return [*self.scope, f"scope : ({' OR '.join(tokens)})"]

    def keys(self) -> Keys:
        """Those between which the period lies. They are looked up, since an import gives old messages new keys."""
        if not self._some_time:
            return Keys()
        period = Where()
        within(period, self._search.since, self._search.until)
        [(first, last)] = self._tx.rows(
            f"SELECT min(m.key), max(m.key) FROM messages m INDEXED BY messages_by_time WHERE {period}",
            period.parameters,
        )
        return Keys(1, 0) if first is None else Keys(first, last)

    def _with_rooms(self, where: Where) -> Where:
        where.given("r.project = ?", self._search.project)
        if self._rooms:
            where.add(f"r.uid IN ({self._rooms})")
        return where
