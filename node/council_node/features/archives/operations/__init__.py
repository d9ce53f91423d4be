"""The tools that archive rooms and read their archives. Start with `archiving.py`."""
