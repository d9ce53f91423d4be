"""Copying the database while it is in use, and putting a copy back.

A restore must not bring back what was purged, revoked or hidden since, so those decisions are carried from the
database that it replaces into the copy. Start at `taking.py`, `schedule.py` and `restoring.py`.
"""
