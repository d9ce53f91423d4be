"""gRPC between nodes that share a cookie. No module outside this package imports grpc.

`credentials` derives certificates from the cookie, so only its holders can connect. `methods` lists the calls,
`client` makes them and `server` answers them. An operation travels in an `envelope`. `paths` finds a way to
a peer among its `routes`, if need be through a `relay`. Start with `client.py`.
"""

import os

# gRPC's core reads these once, as it is imported.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # Or each failed handshake is printed; we log it once.
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")  # Its fork handlers can crash a child process.
os.environ.setdefault("GRPC_DNS_RESOLVER", "native")  # The system's resolver knows .local and VPN names.
