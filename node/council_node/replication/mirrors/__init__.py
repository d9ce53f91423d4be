"""Copies of other nodes' public rooms, and the steps by which peers keep copies of this node's.

A mirror is a database of the same schema for each owner, behind a `Node` with that owner's identity, so every
read runs on it unchanged. It pulls by long poll, and a pull's position acknowledges all before it.
Start at `protocol.py`. `sending.py` is the owner's side, and `intake.py` the mirror's.
"""
