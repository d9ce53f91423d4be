"""The tools that fill and read the archive of conversations. Start with `sync.py`."""
