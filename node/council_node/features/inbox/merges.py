"""How these tables are merged after a room has gone on at another node."""

from council_node.rooms.merge_rules import Merge, Row, Rule


class SessionMail(Merge):
    def rank(self, row: Row) -> int:
        return int(row["state"] == "acknowledged")


# Replaying a post delivers it, which leaves the acknowledgements.
MERGES = (
    Merge(
        "deliveries", Rule.MAXIMUM, parts=(("acknowledged",),), when="{row}.acknowledged", message="lineage"
    ),
    SessionMail(
        "session_deliveries",
        Rule.MAXIMUM,
        parts=(("state",),),
        when="{row}.state = 'acknowledged'",
        message="lineage",
    ),
    Merge("held_back", Rule.DERIVED),
    Merge("followers", Rule.MAXIMUM, parts=(("seq",),), seq="seq"),
)
