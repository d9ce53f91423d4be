"""How these tables are merged after a room has gone on at another node."""

from council_node.rooms.merge_rules import Merge, Rule

MERGES = (
    Merge("deliveries", Rule.MAXIMUM),
    Merge("session_deliveries", Rule.MAXIMUM),
    Merge("held_back", Rule.DERIVED),
    Merge("followers", Rule.OWNER_WINS),
)
