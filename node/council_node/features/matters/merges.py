"""How these tables are merged after a room has gone on at another node."""

from council_node.rooms.merge_rules import Merge, Rule

MERGES = (
    Merge(
        "matters",
        Rule.UNION,
        "The matter's setting",
        parts=(("aliases",), ("keywords",), ("description",)),
        comes_by_itself=True,
    ),
    Merge("matter_notes", Rule.DERIVED),
    Merge("matter_citations", Rule.DERIVED),
    Merge("matter_copies", Rule.DERIVED),
)
