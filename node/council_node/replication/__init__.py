"""Keeping rooms available when their owner is away, and moving them between nodes.

This is the database's side of that work. The cluster's jobs decide when to do it.

- `rows/` reads and stores a copy of a room. Start there, since the next two build on it.
- `mirrors/` keeps read-only copies of other nodes' public rooms.
- `ownership/` transfers a room, adopts a lost node's rooms, and steps down for a later owner.
- `outbox/` holds posts for an owner that is away.
- `runs/` notices that a copy of a data folder takes turns with its original.

Nothing here knows a feature. Tables with a `room_uid` are copied as they are, and the rest joins
through `TransferHook` and `MessageIndex`.
"""
