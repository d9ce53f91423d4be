"""Which node owns which public room. Start with `machine`, which does no I/O.

`driver` exchanges it with peers and stores it. `reservations` keeps two nodes from creating the same room,
with the help of each name's `keepers`.
"""
