"""How these tables are merged after a room has gone on at another node."""

from council_node.rooms.merge_rules import Merge, Rule

MERGES = (
    Merge("needs", Rule.DERIVED),
    Merge("room_people", Rule.MAXIMUM),
    Merge("dismissals", Rule.UNION, "Dismissing {need_id}", author="person"),
)
