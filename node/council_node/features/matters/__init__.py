"""Matters: what agents know about one piece of work, with its evidence.

A matter is a room with the id `matter:NAME`. A note is one of its messages, with a kind, a status and citations
beside it. Cited records are copied into the room, so they go wherever it goes. Links point at the archive and
at local paths, so they stay on the node. Start at `notes.py`, then `links.py` and `locating.py`.
"""
