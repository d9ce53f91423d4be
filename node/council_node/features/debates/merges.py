"""How these tables are merged after a room has gone on at another node."""

from council_node.rooms.merge_rules import Merge, Rule

MERGES = (
    Merge("debates", Rule.OWNER_WINS),
    Merge("debate_seats", Rule.OWNER_WINS),
    Merge("debate_turns", Rule.OWNER_WINS),
)
