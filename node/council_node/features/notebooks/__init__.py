"""A project's timeline, and outlines that are put together by hand.

A timeline is read from the project's rooms on every node (`timeline.py`). An outline and its entries are
gossiped records (`table.py`), and an entry that points into a private room stays on its node (`feature.py`).
"""
