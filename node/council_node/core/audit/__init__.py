"""Who changed keys or a room's settings, or destroyed something, on this node."""
