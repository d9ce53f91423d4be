"""Who changed keys or destroyed something on this node."""
