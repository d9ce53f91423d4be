"""What an operator does to a whole node: backups, imports, keys, invitations and status.

Each folder declares its tools in `operations.py`. `feature.py` here lists the housekeeping jobs of every node.
Only the gateway imports this package.
"""
