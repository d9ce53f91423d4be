"""Inviting a node, joining a mesh and forgetting a node.

The tools are in `operations.py`. The gateway, which has the sockets and settings, does the work as `Invitations`.
"""
