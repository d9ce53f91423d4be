"""What the nodes know of each other. It knows nothing of operations or of routing.

`discovery` finds addresses, `membership` tracks which nodes are alive, `directory` lists who owns each public
room, `records` copies small shared values such as keys to every node, and `feed` streams live events. Start
with `mesh.py`, which puts them together.
"""
