"""The tools that sum up the rooms (`rooms.py`) and what is new in them (`news.py`)."""
