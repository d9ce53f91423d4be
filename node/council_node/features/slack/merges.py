"""How these tables are merged after a room has gone on at another node."""

from council_node.rooms.merge_rules import Merge, Rule

MERGES = (
    Merge("slack_channels", Rule.OWNER_WINS),
    Merge("slack_authors", Rule.OWNER_WINS),
    Merge("slack_messages", Rule.OWNER_WINS),
    Merge("slack_threads", Rule.OWNER_WINS),
)
