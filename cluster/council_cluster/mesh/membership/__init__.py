"""Which nodes are in the cluster and alive, by the SWIM protocol with Lifeguard's additions.

Start with `machine`, which holds the protocol and does no I/O. `driver` gives it a clock, a network and a disk.
"""
