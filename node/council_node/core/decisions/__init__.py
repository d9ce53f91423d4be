"""What a restore must not undo: what was erased, revoked or hidden since the backup.

A feature says what that is in its own `decisions.py`, and lists each function there as a `Carrier`. It reads
the database that is being replaced (`source.py`) and writes to the restored one. Start with `carrier.py`.
"""
