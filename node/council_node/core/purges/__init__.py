"""What was erased for good, by id, so that no copy of it is ever served or kept.

A purge is entered in a ledger (`ledger.py`, the place to start). Whenever rows come in from elsewhere, each
feature's `Eraser` removes what the ledgers name (`applying.py`). About one deleted text in a thousand survives
`secure_delete` in a page's unused space, so `core/scrubbing.py` then rewrites the file.
"""
