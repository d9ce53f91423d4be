"""What one hub knows and does. No sockets."""

__version__ = "0.1.0"
