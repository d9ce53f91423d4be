"""Which mesh a node is in: by its settings, or by an invitation that it gave or accepted."""
