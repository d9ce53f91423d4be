"""A search's filters, and how they spare it from reading every message that has a common word."""

from collections.abc import Iterable
from typing import NamedTuple

from council_node.core.transaction import Reading, Where, json_list
from council_node.features.search.model import Search
from council_node.rooms.messages.table import within
from council_node.rooms.table import require_room
from council_node.store.words import scope_token

# The index is asked for any of at most this many rooms. Each makes every step through it slower.
MOST_ROOMS = 200
MOST_SPELLINGS = 20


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
        authors = _spellings(tx, search.author) if search.author else []
        if authors:
            self.where.add("m.author IN (SELECT value FROM json_each(?))", json_list(authors))
        self.where.given("m.type = ?", search.message_type)
        within(self.where, search.since, search.until)
        facets = {"room": self.room_uid, "type": search.message_type}
        self.scope = [_any_of(facet, [value]) for facet, value in facets.items() if value]
        if 0 < len(authors) <= MOST_SPELLINGS:
            self.scope.append(_any_of("author", authors))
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
        return [*self.scope, _any_of("room", rooms)]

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


def _spellings(tx: Reading, author: str) -> list[str]:
    """The name as given, and in every other case in which it has posted. The index keeps them apart."""
    others = tx.column(
        """WITH authors AS MATERIALIZED (SELECT DISTINCT value FROM room_tallies WHERE facet = 'author')
           SELECT value FROM authors WHERE casefold(value) = ? AND value != ?""",
        (author.casefold(), author),
    )
    return [author, *others]


def _any_of(facet: str, values: Iterable[str]) -> str:
    tokens = [f'"{scope_token(facet, value)}"' for value in values] or ["nowhere"]
    return f"scope : ({' OR '.join(tokens)})"
