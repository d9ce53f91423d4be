"""What a node offers beyond rooms and messages: one folder for each feature, listed in `council_node/app.py`.

A feature's `feature.py` hands the node its hooks, services and jobs, and its `operations` declare its tools. It
may import only the features before it in that list. `skills/` is the smallest with data of its own: start there.
"""
