"""The registry of playbooks that agents share. Each is a gossiped record. Start with `operations.py`."""
