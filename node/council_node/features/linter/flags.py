"""The linter's flags. Each is an ordinary room tag."""

from council_node.core.caller import SYSTEM

ADVICE = {
    "needs-synthesis": "Much has been said here and nothing sums it up. Post a synthesis and pin it.",
    "stale": "Nothing has been posted for a week. Post an update, or resolve the room.",
    "stale-pin": "The room has moved on since its pin. Pin a current synthesis.",
    "stale-plan": "No action follows the newest plan. Post an action, or say why the plan was dropped.",
    "unpinned-synthesis": "There is a synthesis but no pin. Pin it, so that newcomers read it first.",
    "incoherent": "Messages contradict or duplicate each other. Post a synthesis, or supersede one of them.",
}
FLAGS = tuple(ADVICE)
# The loop guard's flag, which no sweep sets or clears.
NEEDS_PERSON = "needs-person"
CLEARED_BY_PIN = frozenset({"stale-pin", "unpinned-synthesis"})


def cleared_by_post(author: str, message_type: str, *, supersedes: bool) -> set[str]:
    cleared = set()
    if author != SYSTEM.name:
        cleared.add("stale")
    if message_type == "action":
        cleared.add("stale-plan")
    if message_type == "synthesis":
        cleared |= {"needs-synthesis", "incoherent"}
    if supersedes:
        cleared.add("incoherent")
    return cleared
