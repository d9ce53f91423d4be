"""Deciding where an operation runs, and getting it there.

Start with `router.py`, which every call passes. A peer's call reaches it through `answering`, and `outcomes`
finishes its result or error. A call about one room or message goes through `to_owner`, and a call for every node
through `fan_out`. Both reach peers with `remote`, read from `mirror_reads` while an owner is away, and retry
through `moves` while a room changes owner. `admission` bounds the calls in progress, and `hold` delays them
after a restore. `peer_writes` turns peers' writes away while the node leaves.
"""
