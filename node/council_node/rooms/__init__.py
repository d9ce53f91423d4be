"""Rooms and their messages, on which every feature is built.

A room has one owner, and only that node writes to it. `table.py` reads and changes a room's row, `operations/`
declares the tools, and `messages/` and `links/` hold what is in a room. This package names no feature: they
join in through `hooks.py` and `flags.py`. Start with `hooks.py`, then `messages/append.py`.
"""
