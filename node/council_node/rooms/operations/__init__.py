"""The tools and steps that create, read, change and delete rooms. Start with `create.py`."""
