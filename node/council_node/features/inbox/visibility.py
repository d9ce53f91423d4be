"""Who may see a post that the outbox has returned."""

from council_node.core.visibility import Condition, Sight, among


def _visible(sight: Sight, post: str) -> str:
    """Its room may be gone, so it goes by what that was called. Seats of two huddles may share a name."""
    if grants := sight.caller.grants:
        return f"({among(f'{post}.room_id', grants.room_ids)} OR {among(f'{post}.project', grants.projects)})"
    return "0" if sight.caller.is_limited else "1"


VISIBLE_RETURNS = Condition("returned_posts", _visible)
