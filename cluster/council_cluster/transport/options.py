"""gRPC settings. With its defaults, a frozen or restarted peer goes unnoticed for many seconds."""

MAX_MESSAGE_BYTES = 64 * 2**20

RECEIVER_HEADER = "council-receiver"
PROCESS_HEADER = "council-process"
NODE_HEADER = "council-node"
SIGNATURE_HEADER = "council-signature"

_BOTH: dict[str, int | str] = {
    "grpc.max_send_message_length": MAX_MESSAGE_BYTES,
    "grpc.max_receive_message_length": MAX_MESSAGE_BYTES,
    "grpc.keepalive_permit_without_calls": 1,
}

CHANNEL = _BOTH | {
    "grpc.enable_http_proxy": 0,  # Or `https_proxy` captures even loopback.
    "grpc.use_local_subchannel_pool": 1,  # A new channel does not inherit an old one's back-off.
    "grpc.keepalive_time_ms": 3500,  # A neighbour is probed sooner, and then needs no ping.
    "grpc.keepalive_timeout_ms": 2000,
    "grpc.http2.ping_timeout_ms": 2000,
    "grpc.http2.max_pings_without_data": 0,
    "grpc.min_reconnect_backoff_ms": 2000,  # Acts as the connect timeout.
}

# A tunnel takes more round trips to set up, and its pings wait behind all that three nodes have buffered. The
# connections to the relay keep the short limits.
TUNNEL = CHANNEL | {
    "grpc.keepalive_timeout_ms": 15_000,
    "grpc.http2.ping_timeout_ms": 15_000,
    "grpc.min_reconnect_backoff_ms": 6000,
}
TUNNEL_PREFIX = "ipv4:127.0.0.1:"  # With a port, the local end of a tunnel, as gRPC writes it.

SERVER = _BOTH | {
    "grpc.so_reuseport": 0,  # Or a second node silently shares the port.
    "grpc.http2.min_ping_interval_without_data_ms": 500,  # Or our own keepalives count as abuse.
}
