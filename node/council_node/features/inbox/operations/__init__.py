"""`check_inbox` (`check.py`), one node's part of it (`part.py`), and the steps for absent owners (`away.py`)."""
