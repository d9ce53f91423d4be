"""Typed links between messages, and the graph that they make with replies and revisions."""
