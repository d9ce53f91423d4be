"""The tools and steps that give a room a new owner. Start with `transfer.py`."""
