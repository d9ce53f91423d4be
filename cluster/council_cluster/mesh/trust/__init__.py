"""Which nodes belong to the mesh: their pinned keys, and changing the cookie for all or all but some.

Whoever has the cookie can forge any node's certificate, but not its key. So a new cookie travels in a `rotation`:
a signed list of keys, with the cookie sealed to each. `driver` holds this node's cookies and follows rotations,
`catching_up` brings them to nodes that slept, and `rotator` starts one. docs/security.md says what that protects.
"""
