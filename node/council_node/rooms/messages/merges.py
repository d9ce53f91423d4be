"""How these tables are merged after a room has gone on at another node."""

from council_node.rooms.merge_rules import Merge, Rule

MERGES = (
    Merge("messages", Rule.UNION),
    Merge("departures", Rule.UNION),
    Merge("reactions", Rule.UNION),
    Merge("read_cursors", Rule.MAXIMUM),
    Merge("mentions", Rule.DERIVED),
    Merge("room_tallies", Rule.DERIVED),
)
