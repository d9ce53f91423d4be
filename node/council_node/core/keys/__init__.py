"""Keys: each is an identity, and works on every node.

A key is a gossiped record under the hash of its secret, and a revocation is a final version of it. Any holder
of the cookie can write such a record, so what a key sees of private rooms is kept in a table of the granting
node instead. Start with `table.py`, which issues keys, and `keyring.py`, which checks them.
"""
