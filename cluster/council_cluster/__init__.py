"""How nodes find, trust and call each other, so that any of them answers for all.

Each layer uses only those after it: `cluster.py` starts and stops the parts, `jobs` work in the background,
`routing` takes each call to the node that can answer it, `mesh` knows the peers and their rooms, and
`transport` carries the bytes. Start with `cluster.py`, then `routing/router.py`.
"""
