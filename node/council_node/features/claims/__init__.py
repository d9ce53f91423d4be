"""Expiring holds on tasks and paths, so that two agents do not do the same work.

Claims are rows of their room, so its owner decides each in one transaction. Start with `operations/take.py`.
"""
