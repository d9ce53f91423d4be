"""Keys: each is an identity, and works on every node."""
