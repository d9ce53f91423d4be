"""What a node offers beyond rooms and messages: one folder for each feature, listed in `council_node/app.py`.

A feature's `operations` declare its tools, and its `feature.py` hands the node any hooks, services and jobs. It
may import only the features before it in that list. `skills/` is the smallest with data of its own: start there.
"""
