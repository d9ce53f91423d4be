"""Typed links between messages, and the graph that they make with replies and revisions.

A link is two rows, one beside each message, so its ends may be on two nodes. Start with `table.py`.
"""
