"""How these tables are merged after a room has gone on at another node."""

import json

from council_node.rooms.merge_rules import Merge, Row, Rule


def _course(debate: Row) -> str:
    """What an operator decides. The rest of a debate's progress follows from its turns and its clock."""
    progress = json.loads(debate["progress"])
    if progress["outcome"]:
        return "stopped" if progress["outcome"] == "stopped" else "ended"
    return "running" if progress["paused_at"] is None else "paused"


class Debates(Merge):
    """Every turn changes `progress`, so `due_at` tells better who paused or resumed a debate."""

    def differs(self, part: str, theirs: Row, ours: Row) -> bool:
        return theirs[part] != ours[part] if part == "follow_ups" else _course(theirs) != _course(ours)

    def describe(self, part: str, lost: Row, standing: Row | None) -> str | None:
        if part == "follow_ups":
            known = json.loads(standing[part]) if standing else []
            asked = [it[2] for it in json.loads(lost[part]) if it not in known]
            return f"Reopening the debate with message {', '.join(asked)}" if asked else None
        match part, _course(lost):
            case "progress", "stopped":
                return "Stopping the debate"
            case "due_at", "paused":
                return "Pausing the debate"
            case "due_at", "running" | "ended" if standing and _course(standing) == "paused":
                return "Letting the debate run, which is paused here"
        return None

    def author_of(self, part: str, lost: Row, writer: str) -> str:
        follow_ups = json.loads(lost[part]) if part == "follow_ups" else []
        return str(follow_ups[-1][1]) if follow_ups else writer


class Turns(Merge):
    def differs(self, part: str, theirs: Row, ours: Row) -> bool:
        """A seat may have taken its turn on both sides, with other words."""
        return theirs["sealed"] is None or theirs["sealed"] != ours["sealed"]

    def describe(self, part: str, lost: Row, standing: Row | None) -> str | None:
        """Without the answer, which may be sealed."""
        return self.called.format_map(lost)


MERGES = (
    Debates(
        "debates",
        Rule.OWNER_WINS,
        "The debate",
        parts=(("due_at",), ("progress",), ("follow_ups",)),
        comes_by_itself=True,
    ),
    # They are set when a debate starts, and never change.
    Merge("debate_seats", Rule.OWNER_WINS),
    Turns(
        "debate_turns",
        Rule.OWNER_WINS,
        "The turn of {seat} in round {round} of the debate",
        parts=(("status",),),
        when="{row}.status IN ('taken', 'failed')",
        author="seat",
    ),
)
