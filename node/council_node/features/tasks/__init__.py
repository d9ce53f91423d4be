"""The task board: work that waits for other work, handed to one agent at a time.

Tasks are rows of their room, so its owner decides each change in one transaction. A taken task is held by an
ordinary claim. `rules.py` is the state machine, and does no I/O. `changes.py` applies its moves, and
`queries.py` has the reads that other features use. Start with `rules.py`.
"""
