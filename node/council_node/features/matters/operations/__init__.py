"""The tools for matters, their notes and their links. Start with `manage.py`."""
