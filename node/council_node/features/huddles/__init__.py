"""Huddles: rooms with named seats, each with a key of its own.

The tools keep Huddle's names and shapes. The rules on who may post hold whichever tool is used, because they
belong to the room's kind. Start with `room_kind.py`; `seating.py` issues the keys, and `expiry.py` is the job
that closes a huddle when its time is up.
"""
