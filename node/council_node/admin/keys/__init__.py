"""The tools that issue, list, rotate and revoke keys. The keys themselves are in `core/keys/`."""
