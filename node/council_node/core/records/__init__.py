"""What belongs to no room, such as keys: small versioned values that every node holds.

A feature declares a `Kind` (`table.py`, the place to start). The greater (final, counter, node) wins, and
tombstones are kept. A write is pushed to the live peers, and nodes compare fingerprints to catch up on what
they missed (`replica.py`).
"""
