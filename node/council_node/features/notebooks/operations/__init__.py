"""The tools that list, read and edit notebooks. Start with `read.py`."""

# The catalog looks only here, and peers call these steps by name.
from council_node.features.notebooks.targets import look_up_targets, target_of_message
from council_node.features.notebooks.timeline import fetch_timeline, mark_timeline, moment_of_message

__all__ = ["fetch_timeline", "look_up_targets", "mark_timeline", "moment_of_message", "target_of_message"]
