"""Tunnels to nodes that cannot be dialled (the protocol is in proto/relay.proto).

A `callee` keeps a stream open to a relay. A `caller` opens one too, and the relay's `service` joins it to a
further stream from the callee. Each end copies its stream to a local socket, so gRPC runs its usual mutual TLS
through the tunnel, and the relay sees only ciphertext. `mesh/relaying.py` chooses the relays.
"""
