"""Changing which node owns a room: the parts that need the mesh.

Start with `adopter`, which takes over a lost node's rooms. `stepping_down` is what that node does if it returns.
`rejoining` and `orphans` bring a node up to date after it was restored from a backup.
"""
