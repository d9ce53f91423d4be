"""How a node and its cluster are doing. `operations.py` has the tools, and `history.py` logs joins and failures."""
