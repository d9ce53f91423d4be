"""The tool that imports a Council Hub database, and its steps. Start with `start.py`."""
