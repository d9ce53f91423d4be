"""How these tables are merged after a room has gone on at another node."""

from council_node.rooms.merge_rules import Merge, Rule

MERGES = (
    Merge("rooms", Rule.UNION),
    Merge("room_relations", Rule.UNION),
    Merge("requests", Rule.UNION),
    Merge("namesakes", Rule.OWNER_WINS),
    Merge("outdated_relations", Rule.OWNER_WINS),
)
