"""Chaired debates: rooms in which seats answer in rounds, and a chair sums each round up.

Start with `rules.py`, a state machine with no I/O. `proceedings.py` applies its decisions to the room, at the
room's owner, and `deadlines.py` is the job that ends a stage on time. `room_kind.py` keeps the ordinary tools
from disturbing a debate that is under way. An answer waits in the debate's own table until its round closes,
so no other feature can show it early.
"""
