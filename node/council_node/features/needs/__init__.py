"""What needs a person: questions, mentions, replies, stopped rooms, returned posts and the ends of debates.

Any feature offers items by listing a `NeedSource` (`sources.py`: start there). An item stays until it is dealt with
or dismissed, and the room's owner keeps that, so every node gives the same list. `table.py` has the items that are
messages, and `builtin.py` the sources of this package.
"""
