"""The tools that open, use and close a huddle. Start with `opening.py`."""
