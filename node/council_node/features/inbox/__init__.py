"""Each agent's inbox of mentions, replies and followed rooms, gathered from every node.

`delivery.py` stores a row for each addressee in the transaction of the post, unless the loop guard in `guard.py`
silences it. `check_inbox` in `operations.py` asks every node for its part, and waits on the feed if all are
empty. Its cursor spells out rooms and sequence numbers, so any node can take it back. Start with `delivery.py`.
"""
