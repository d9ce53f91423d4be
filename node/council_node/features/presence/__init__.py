"""Which agents and sessions are active, and whether they would hear a post.

Presence is bounded and kept in memory, in `registry.py`: start there. `noting.py` observes the router's calls.
Work in a room is noted at its owner under the room's uid, so only those who see the room learn of it.
`who_is_here` gathers each node's `sightings.py`, and `merging.py` makes one entry for each session or agent.
`operations/reach.py` adds to a post's reply whether those it mentions are waiting.
"""
