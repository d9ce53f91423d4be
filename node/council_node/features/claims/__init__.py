"""Expiring holds on tasks and paths, so that two agents do not do the same work.

Claims are rows of their room, so its owner decides each in one transaction. One that names a repository is then
confirmed by that repository's arbiter (`arbiter/`). Start with `operations/take.py`. Other features take claims
through `granting.py` and `confirming.py`, and follow them through `hooks.py` and `events.py`.
"""
