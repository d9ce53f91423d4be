"""Copying a room's rows to another file, and keeping the copy current.

Triggers note the key of every changed row that has a `room_uid` (`store/capture.py`). A copy is sent those
rows as they now are, so repeating is harmless and the log holds no text. Start at `export.py`, then `storing.py`.

A node of an earlier data format is sent only the tables and columns that it knows. `additions.py` names the rest.

Two copies that went separate ways are merged by each table's rule: `changes.py` reads one, for `merging.py`.
"""
