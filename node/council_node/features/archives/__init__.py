"""Archives: snapshots of rooms, which outlive them.

They stay on the node that made them, in its database, so that a purge and a backup reach them. Start with
`table.py`, which writes them. `feature.py` keeps them in step with rooms and messages.
"""
