"""The one place that decides what a caller may see.

Every query that reads rooms or messages for a caller takes its conditions from here. A feature with a table
of its own registers a `Condition` for it, and its queries ask for that with `Sight.rows_of`.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TypeVar

from council_node.base.errors import Forbidden
from council_node.core.caller import Caller
from council_node.core.feed.model import RESET, WITHDRAWN, Notice, RoomLabel
from council_node.core.hooks import Hooks

T = TypeVar("T")


def among(column: str, values: Iterable[str]) -> str:
    literals = ", ".join("'" + value.replace("'", "''") + "'" for value in values)
    # SQLite reduces a condition with `AND x IN ()` to false, and then refuses a query that names a partial index.
    return f"{column} IN ({literals or 'SELECT NULL WHERE 0'})"


@dataclass(frozen=True)
class Condition:
    """A hook: which rows of a feature's table a caller may see, as SQL over the table's alias."""

    table: str
    sql: Callable[["Sight", str], str]


@dataclass(frozen=True)
class CopyRule:
    """A hook: what of a public room's row `t` may go to another node. Nothing may tell of a private room."""

    table: str
    row: str = "1"
    # Expressions that are copied in place of these columns.
    columns: Mapping[str, str] = field(default_factory=dict)

    def selecting(self, *columns: str) -> str:
        return ", ".join([self.columns.get(column) or f't."{column}"' for column in columns])


class Sight:
    """SQL conditions over table aliases, and the same decisions for notices, which are in no table."""

    def __init__(self, caller: Caller, hooks: Hooks | None = None) -> None:
        """Without `hooks` it knows only rooms, messages and records."""
        self.caller = caller
        self._hooks = hooks
        self.sees_whole_node = caller.private.everything and not caller.via_peer

    def require_whole_node(self, what: str) -> None:
        if not self.sees_whole_node:
            raise Forbidden(
                f"{what} needs an operator's key that this node issued, such as its operator.key."
            )

    def room(self, room: str = "r") -> str:
        granted, scope = self.granted(room), self.caller.scope
        if scope is None:
            return granted
        uid = f"+{room}.uid"  # The plus keeps SQLite from planning the query around the list.
        in_scope = among(uid, scope.only) if scope.copy_of else f"NOT {among(uid, scope.without)}"
        return f"({granted} AND {in_scope})"

    def granted(self, room: str) -> str:
        """Like `room`, but whichever rooms the call is confined to."""
        caller, public = self.caller, f"{room}.visibility = 'public'"
        if self.sees_whole_node:
            return "1"
        if caller.role == "anonymous":
            return f"({room}.anonymous_read AND {public if caller.via_peer else 1})"
        if grants := caller.grants:
            public += f" AND ({among(f'{room}.id', grants.room_ids)} OR {among(f'{room}.project', grants.projects)})"
        return f"({public} OR {among(f'{room}.uid', caller.private.uids)})"

    def sees(self, room: RoomLabel) -> bool:
        """The same decision as `granted`. Change the two together."""
        caller, public = self.caller, room.visibility == "public"
        if self.sees_whole_node:
            return True
        if caller.role == "anonymous":
            return room.anonymous_read and (public or not caller.via_peer)
        if grants := caller.grants:
            public = public and (room.id in grants.room_ids or room.project in grants.projects)
        return public or room.uid in caller.private.uids

    def notice(self, notice: Notice) -> Notice | None:
        """A notice as the caller may be told it, if at all."""
        if notice.room is None:
            if self.caller.is_limited:
                return Notice(RESET, "", "", notice.at) if notice.kind == RESET else None
            return notice if self.sees_whole_node or not notice.confined else None
        saw = notice.was is not None and self.sees(notice.was)
        if self.sees(notice.room):
            return replace(notice, was=None) if notice.was and not saw else notice
        return Notice(WITHDRAWN, notice.node_id, notice.node, notice.at, notice.was) if saw else None

    def might_see(self, room_id: str) -> bool:
        """Whether a peer's room of this name could be the caller's to see. If not, nobody is asked."""
        grants = self.caller.grants
        return grants is None or room_id in grants.room_ids or bool(grants.projects)

    def require_name_in_reach(self, room_id: str) -> None:
        """Ask this before whether a new room's name is free, or the answer would show what exists."""
        if not self.might_see(room_id):
            raise Forbidden(f"This key does not reach a room {room_id!r}, so it cannot create it.")

    def reaches_project(self, project: str) -> bool:
        return self.caller.grants is None or project in self.caller.grants.projects

    def require_project_in_reach(self, project: str) -> None:
        """Ask this before moving a room into a project, which shows it to the keys of that project."""
        if not self.reaches_project(project):
            raise Forbidden(
                f"This key does not reach project {project!r}, so it cannot move anything there. "
                "Ask the operator."
            )

    def message(self, message: str = "m", room: str = "r") -> str:
        """The caller may know of this message. It may be retracted: see `text`."""
        return self.room(room)

    def live_message(self, message: str = "m", room: str = "r") -> str:
        """The current revision, not retracted: what search, digests and excerpts draw on."""
        return f"(NOT {message}.revised AND {message}.retracted_at IS NULL AND {self.message(message, room)})"

    def text(self, message: str = "m") -> str:
        """A message's content, empty in every revision once it is retracted."""
        return f"CASE WHEN {message}.retracted_at IS NULL THEN {message}.content ELSE '' END"

    def record(self, record: str = "c") -> str:
        if self.caller.is_limited:
            return "0"
        return "1" if self.sees_whole_node else f"{record}.reach = 'shared'"

    def pointer_to_room(self, uid: str) -> str:
        """A pointer may be shown unless it leads to a room of this node that the caller may not see.

        A limited caller is not told even the names of other nodes' rooms.
        """
        if self.caller.is_limited:
            return f"EXISTS (SELECT 1 FROM rooms pr WHERE pr.uid = {uid} AND {self.granted('pr')})"
        return f"NOT EXISTS (SELECT 1 FROM rooms pr WHERE pr.uid = {uid} AND NOT ({self.granted('pr')}))"

    def pointer_to_message(self, message_id: str) -> str:
        return (
            "NOT EXISTS (SELECT 1 FROM messages pm JOIN rooms pr ON pr.uid = pm.room_uid "
            f"WHERE pm.id = {message_id} AND NOT ({self.granted('pr')}))"
        )

    def rows_of(self, table: str, alias: str) -> str:
        """The condition that a feature has registered for its table."""
        for condition in self._registered(Condition):
            if condition.table == table:
                return condition.sql(self, alias)
        raise LookupError(f"No feature of this node says who may see {table}")

    def copy_rule(self, table: str) -> CopyRule:
        return next((rule for rule in self._registered(CopyRule) if rule.table == table), CopyRule(table))

    def _registered(self, kind: type[T]) -> tuple[T, ...]:
        assert self._hooks, "Use the sight of a transaction"
        return self._hooks(kind)


# What another node may know of, for use in a `CopyRule`.
PEER = Sight(Caller(role="operator", via_peer=True))
