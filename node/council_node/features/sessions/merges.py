"""How these tables are merged after a room has gone on at another node."""

from council_node.rooms.merge_rules import Merge, Rule

MERGES = (Merge("room_sessions", Rule.MAXIMUM, parts=(("joined",),)),)
