"""Inviting a node, joining a mesh and forgetting a node. The gateway does the work, as `Invitations`."""
