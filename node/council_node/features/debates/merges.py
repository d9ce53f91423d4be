"""How these tables are merged after a room has gone on at another node."""

from council_node.rooms.merge_rules import Merge, Row, Rule


class Turns(Merge):
    def describe(self, part: str, lost: Row, standing: Row | None) -> str | None:
        """Without the answer, which may be sealed."""
        return self.called.format_map(lost) if lost["status"] == "taken" else None


MERGES = (
    Merge("debates", Rule.OWNER_WINS),
    Merge("debate_seats", Rule.OWNER_WINS),
    Turns(
        "debate_turns",
        Rule.OWNER_WINS,
        "The turn of {seat} in round {round} of the debate",
        parts=(("status",),),
        when="{row}.status = 'taken'",
        author="seat",
    ),
)
