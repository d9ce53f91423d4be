"""Changing which node owns a room. Each change raises the room's epoch, and the highest wins (`epochs.py`).

A transfer copies the room while it is in use, raises a fence against writes, and offers the rest. Start at
`transfer_stages.py`: `transfer.py` is the sender's side, and `arrival.py` the receiver's. An adoption takes the
room from a mirror instead (`adoptions.py`). If the lost owner returns, it steps down (`step_down.py`) and
replays what only it had (`divergence.py`, `merging.py`), as does a mirror that was ahead of the adopted copy. Rows
other than messages are merged by their tables' rules (`operations/merge.py`).
"""
