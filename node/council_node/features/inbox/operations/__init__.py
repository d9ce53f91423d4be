"""`check_inbox` (`check.py`), and the step that reads one node's part of it (`part.py`)."""
