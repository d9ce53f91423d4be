"""The tools that link messages (`edit.py`) and follow their links (`walk.py`)."""
