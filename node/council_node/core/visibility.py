"""The one place that decides what a caller may see.

Every query that reads rooms or messages for a caller takes its conditions from here.
"""

from collections.abc import Iterable
from dataclasses import replace

from council_node.base.errors import Forbidden
from council_node.core.caller import Caller
from council_node.core.feed.model import RESET, WITHDRAWN, Notice, RoomLabel


def _among(column: str, values: Iterable[str]) -> str:
    literals = ", ".join("'" + value.replace("'", "''") + "'" for value in values)
    return f"{column} IN ({literals})"


class Sight:
    """SQL conditions over table aliases, and the same decisions for notices, which are in no table."""

    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        self.sees_whole_node = caller.private.everything and not caller.via_peer

    def require_whole_node(self, what: str) -> None:
        if not self.sees_whole_node:
            raise Forbidden(
                f"{what} needs an operator's key that this node issued, such as its operator.key."
            )

    def room(self, room: str = "r") -> str:
        granted, scope = self._granted(room), self._caller.scope
        if scope is None:
            return granted
        uid = f"+{room}.uid"  # The plus keeps SQLite from planning the query around the list.
        in_scope = _among(uid, scope.only) if scope.copy_of else f"NOT {_among(uid, scope.without)}"
        return f"({granted} AND {in_scope})"

    def _granted(self, room: str) -> str:
        caller, public = self._caller, f"{room}.visibility = 'public'"
        if self.sees_whole_node:
            return "1"
        if caller.role == "anonymous":
            return f"({room}.anonymous_read AND {public if caller.via_peer else 1})"
        if grants := caller.grants:
            public += f" AND ({_among(f'{room}.id', grants.room_ids)} OR {_among(f'{room}.project', grants.projects)})"
        return f"({public} OR {_among(f'{room}.uid', caller.private.uids)})"

    def sees(self, room: RoomLabel) -> bool:
        """The twin of `_granted`. Change the two together."""
        caller, public = self._caller, room.visibility == "public"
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
            if self._caller.is_limited:
                return Notice(RESET, "", "", notice.at) if notice.kind == RESET else None
            return notice if self.sees_whole_node or not notice.confined else None
        saw = notice.was is not None and self.sees(notice.was)
        if self.sees(notice.room):
            return replace(notice, was=None) if notice.was and not saw else notice
        return Notice(WITHDRAWN, notice.node_id, notice.node, notice.at, notice.was) if saw else None

    def might_see(self, room_id: str) -> bool:
        """Whether a peer's room of this name could be the caller's to see. If not, nobody is asked."""
        grants = self._caller.grants
        return grants is None or room_id in grants.room_ids or bool(grants.projects)

    def require_name_in_reach(self, room_id: str) -> None:
        """Ask this before whether a new room's name is free, or the answer would show what exists."""
        if not self.might_see(room_id):
            raise Forbidden(f"This key does not reach a room {room_id!r}, so it cannot create it.")

    def reaches_project(self, project: str) -> bool:
        return self._caller.grants is None or project in self._caller.grants.projects

    def require_project_in_reach(self, project: str) -> None:
        """Ask this before moving a room into a project, which shows it to the keys of that project."""
        if not self.reaches_project(project):
            raise Forbidden(
                f"This key does not reach project {project!r}, so it cannot move anything there. "
                "Ask the operator."
            )

    def archive(self, archive: str = "a") -> str:
        """A limited key sees the archives of the rooms that it still sees."""
        if self._caller.role == "anonymous":
            return "0"
        if self.sees_whole_node:
            return "1"
        public = f"{archive}.visibility = 'public'"
        if not self._caller.is_limited:
            return public
        return (
            f"EXISTS (SELECT 1 FROM rooms ar WHERE ar.uid = {archive}.source_uid AND {self._granted('ar')} "
            f"AND ({public} OR ar.visibility = 'private'))"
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

    def returned_post(self, post: str = "p") -> str:
        """Its room may be gone, so it goes by what that was called. Seats of two huddles may share a name."""
        if grants := self._caller.grants:
            return f"({_among(f'{post}.room_id', grants.room_ids)} OR {_among(f'{post}.project', grants.projects)})"
        return "0" if self._caller.is_limited else "1"

    def record(self, record: str = "c") -> str:
        if self._caller.is_limited:
            return "0"
        return "1" if self.sees_whole_node else f"{record}.reach = 'shared'"

    def conversation(self, conversation: str = "c") -> str:
        """Agents' past conversations are as private as a private room, and no key is granted one alone."""
        return "1" if self.sees_whole_node else "0"

    def matter_link(self, link: str = "l") -> str:
        """A public matter shares its notes and what they cite, not what it is linked to."""
        return self.conversation()

    def matter_relation(self, relation: str = "x") -> str:
        return self.pointer_to_room(f"{relation}.other_uid")

    def pointer_to_room(self, uid: str) -> str:
        """A pointer may be shown unless it leads to a room of this node that the caller may not see.

        A limited caller is not told even the names of other nodes' rooms.
        """
        if self._caller.is_limited:
            return f"EXISTS (SELECT 1 FROM rooms pr WHERE pr.uid = {uid} AND {self._granted('pr')})"
        return f"NOT EXISTS (SELECT 1 FROM rooms pr WHERE pr.uid = {uid} AND NOT ({self._granted('pr')}))"

    def pointer_to_message(self, message_id: str) -> str:
        return (
            "NOT EXISTS (SELECT 1 FROM messages pm JOIN rooms pr ON pr.uid = pm.room_uid "
            f"WHERE pm.id = {message_id} AND NOT ({self._granted('pr')}))"
        )

    @staticmethod
    def copied_row(table: str) -> str:
        """Whether the row `t` of a public room may go to another node: not if it tells of a private one."""
        return {
            "room_relations": _PEER.pointer_to_room("t.target_uid"),
            "links": _PEER.pointer_to_message("t.other_id"),
            "requests": "NOT t.local AND NOT EXISTS (SELECT 1 FROM rooms pr WHERE pr.visibility = 'private' "
            "AND instr(t.result, json_quote(pr.id))) AND NOT EXISTS (SELECT 1 FROM json_tree(t.result) j "
            f"WHERE j.type = 'text' AND NOT ({_PEER.pointer_to_message('j.atom')}))",
        }.get(table, "1")

    @staticmethod
    def copied_column(table: str, column: str) -> str:
        if table == "messages" and column in ("reply_to", "supersedes"):
            return f"CASE WHEN {_PEER.pointer_to_message(f't.{column}')} THEN t.{column} END"
        return f't."{column}"'


_PEER = Sight(Caller(role="operator", via_peer=True))
