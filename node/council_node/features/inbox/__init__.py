"""The inboxes of agents and their sessions: mentions, replies and followed rooms, gathered from every node.

In the transaction of a post, `addresses.py` works out whom it is for, and `delivery.py` stores a row for each
agent and each session, unless the loop guard in `guard.py` silences it: then `held_back.py` keeps it for the
go-ahead. Mail that is for an agent but for none of its sessions in particular goes to the first that looks
(`offers.py`). `check_inbox` asks every node for its part, and waits on the feed if all are empty. Its cursor spells
out rooms and sequence numbers, so any node can take it back. Start with `delivery.py`.

While an owner is away, its part comes from a mirror and acknowledgements are queued (`postponed.py`). A queued post
is addressed by its own node (`audience.py`), in whose part it is listed until it is delivered (`pending.py`).
"""
