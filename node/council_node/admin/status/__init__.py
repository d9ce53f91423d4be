"""How a node and its cluster are doing."""
