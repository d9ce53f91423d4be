"""What a node does in the background while it is in a mesh. `cluster.py` starts all of it.

`announcer` and `publisher` follow the event log, and tell peers of changed rooms and records: start there.
`mirroring` copies public rooms, `outbox` delivers queued posts, `ownership` adopts rooms and gives them up, and
`name_conflicts` renames a room whose id turns out to be taken. Their SQL is in `council_node`.
"""
