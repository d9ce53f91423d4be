"""Posts and other additions that wait on the node where they were made, until their room's owner is back.

Any operation that declares `queueing` may wait. It is repeated later under its request id, in order for each
room, and goes back to its author if the owner refuses it. Start at `table.py`.
"""
