"""Expiring holds on tasks and paths, so that two agents do not do the same work."""
