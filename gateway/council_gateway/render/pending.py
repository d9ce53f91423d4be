"""A room's posts that still wait in this node's outbox."""

from council_gateway.render.document import Block
from council_gateway.render.parts import Style, heading
from council_gateway.render.text import count, quoted
from council_node.rooms.pending import ShowsPending


def pending_blocks(reading: ShowsPending) -> list[Block | str]:
    """They come after the room's last page."""
    if not reading.pending or getattr(reading, "next_page", None):
        return []
    shown = f" The newest {len(reading.pending)}:" if reading.pending_count > len(reading.pending) else ""
    return [
        "## Pending",
        f"Not in the room yet: {count(reading.pending_count, 'post')} queued on this node for its owner.{shown}",
        *(
            f"{heading(post, Style())} · pending\n{quoted(post.text + ('...' if post.clipped else ''))}"
            for post in reading.pending
        ),
    ]
