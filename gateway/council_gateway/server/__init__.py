"""The process of a node.

Start with `wiring.py`, the one place where the node, the cluster and the APIs are put together. `serve.py` runs
that in the foreground and `detached.py` in the background. `app.py` lists the HTTP routes, and `invitations`
decides which mesh the node is in.
"""
