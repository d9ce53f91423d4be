"""Messages, with their revisions, pins and reactions.

An edit adds a revision. All the revisions of a message are its lineage, and the current one is its head. Every
new row goes through `append.py`, so start there. `lineage.py` retracts, moves and purges, `derived.py` keeps
counts and indexes in step, and `window.py` reads a room a page at a time.
"""
