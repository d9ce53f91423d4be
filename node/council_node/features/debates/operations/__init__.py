"""The tools of a debate, one in each file. Start with `start.py`."""
