"""The audit log: who changed keys or a room's settings, or destroyed something, on this node.

Start with `table.py`, which writes it. `operations.py` is the tool that reads it.
"""
