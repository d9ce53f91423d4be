"""The tools for catching up: digests, mentions and read marks. Start with `digest.py`."""
